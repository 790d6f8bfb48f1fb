"""The gate: `train` gathers a candidate's evidence, and `promote` reads it for a verdict."""
