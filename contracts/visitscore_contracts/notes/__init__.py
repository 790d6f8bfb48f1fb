"""Note analysis, used alike in training and serving."""

from visitscore_contracts.notes.analyser import Analyser, Encoded, Encoder, View
from visitscore_contracts.notes.rules import Rules

__all__ = ["Analyser", "Encoded", "Encoder", "Rules", "View"]
