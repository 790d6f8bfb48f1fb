"""From a health record's coded, timed values to the observations that a model reads."""
