"""Times medspaCy on the notes and phrases in a JSON file. Run by `benchmarks.notes_speed`."""

import json
import sys
import time
from pathlib import Path

import medspacy
from loguru import logger
from medspacy.ner import TargetRule

logger.remove()  # PyRuSH logs each sentence otherwise
job = json.loads(Path(sys.argv[1]).read_text("utf-8"))
nlp = medspacy.load()
nlp.add_pipe("medspacy_sectionizer")
nlp.get_pipe("medspacy_target_matcher").add([TargetRule(*rule) for rule in job["phrases"]])
list(nlp.pipe(job["warm_up"]))
start = time.process_time()
list(nlp.pipe(job["notes"]))
print(time.process_time() - start)
