from functools import cache

from visitscore_contracts.notes import Analyser
from visitscore_trainer.lexicon import build_rules


@cache
def analyser(language="en"):
    return Analyser(build_rules(language))
