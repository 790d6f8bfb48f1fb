"""`visitscore demo`."""

import json
import os
import shlex
import sys
from importlib.resources import files

from visitscore_contracts.home import home
from visitscore_trainer.commands import promote, train
from visitscore_trainer.simulation import write_clinic

STUDY = "demo"


def run(*, port: int) -> int:  # noqa: RET503  (exec does not return)
    study = write_clinic(home() / STUDY)
    print(f"Simulated a clinic in {study.parent}: no real patient is in it.", flush=True)
    train.run(study, only=None, seed=0, no_report=False)
    print()
    if status := promote.run(STUDY, only=None, dry_run=False, force=False, reason="demo"):
        return status

    visit = json.loads(files("visitscore_trainer.simulation").joinpath("visit.json").read_bytes())
    print(
        "\nServing the simulated clinic's models. Ctrl-C stops it. In another terminal, try:\n\n"
        f"curl -s http://127.0.0.1:{port}/v1/score -H 'Content-Type: application/json' "
        f"-d {shlex.quote(json.dumps(visit))}\n",
        flush=True,
    )
    # The service takes this process over, and so leaves the training libraries behind.
    serve = ["-m", "visitscore_service", STUDY, "--port", str(port)]
    os.execv(sys.executable, [sys.executable, *serve])
