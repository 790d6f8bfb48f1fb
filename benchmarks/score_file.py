"""Times `visitscore score` on simulated visits, and watches the memory of all its processes."""

import argparse
import csv
import os
import subprocess
import sys
import time
from contextlib import suppress
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from visitscore_contracts.folder import Release, write_releases
from visitscore_trainer.simulation import simulate_clinic, write_clinic
from visitscore_trainer.study import read_study
from visitscore_trainer.training import train_model

COMMAND = Path(sys.executable).with_name("visitscore")


def export_models(folder: Path, *, history: bool) -> Path:
    path = write_clinic(folder)
    if history:
        text = path.read_text(encoding="utf-8")
        path.write_text(text.replace("[cluster]", '[cluster]\nhistory = "cumulative"'), "utf-8")
    study = read_study(path)
    releases = [Release(train_model(study, kind).package, "1") for kind in study.models]
    write_releases(folder / "models", releases)
    return folder / "models"


def write_visits(path: Path, visits: int) -> None:
    """3,000 patients that the models never saw, again and again under new ids."""
    rows = simulate_clinic(3_000, seed=1)
    renamed = (row | {"patient_id": f"{row['patient_id']}-{n}"} for n in count() for row in rows)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(islice(renamed, visits))


def resident_megabytes(pid: int) -> float:
    """Of a process and its children, on Linux."""
    with suppress(OSError):
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        own = pages * os.sysconf("SC_PAGE_SIZE") / 1e6
        return own + sum(resident_megabytes(int(child)) for child in children)
    return 0.0


def measure(file: Path, out: Path, models: Path) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes."""
    start, before = time.monotonic(), os.times()
    arguments = [COMMAND, "score", "demo", file, "--out", out, "--models", models]
    peak = 0.0
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        while run.poll() is None:
            peak = max(peak, resident_megabytes(run.pid))
            time.sleep(0.05)
    if run.returncode:
        sys.exit(f"scoring {file} failed")
    after = os.times()
    cpu = sum(after[2:4]) - sum(before[2:4])
    return time.monotonic() - start, cpu, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("visits", type=int, nargs="*", default=[1_000, 100_000, 1_000_000])
    parser.add_argument("--format", choices=["jsonl", "csv", "parquet"], default="jsonl")
    parser.add_argument("--history", action="store_true", help="cluster on each patient's history")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        file, out = Path(scratch, "visits.csv"), Path(scratch, f"results.{options.format}")
        models = export_models(Path(scratch), history=options.history)
        for visits in options.visits:
            write_visits(file, visits)
            wall, cpu, peak = measure(file, out, models)
            print(
                f"{visits:>9,} visits, {file.stat().st_size / 1e6:,.0f} MB: {wall:.1f} s, "
                f"{cpu:.1f} s of CPU ({cpu / visits * 1e6:.0f} us a visit), {peak:.0f} MB at most",
                flush=True,
            )


if __name__ == "__main__":
    main()
