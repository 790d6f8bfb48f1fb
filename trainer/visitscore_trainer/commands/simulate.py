"""`visitscore simulate`."""

from pathlib import Path

from visitscore_trainer.errors import DataError
from visitscore_trainer.simulation import write_clinic


def run(folder: Path, *, patients: int) -> int:
    if (folder / "demo.toml").exists():
        raise DataError(f"{folder} already has a demo.toml, which may have been edited")
    study = write_clinic(folder, patients)
    print(f"Wrote simulated_visits.csv and {study.name} in {folder}: no real patient is in them.")
    return 0
