"""Where visitscore keeps its own files."""

import os
from pathlib import Path


def home() -> Path:
    return Path(os.environ.get("VISITSCORE_HOME") or ".visitscore").absolute()
