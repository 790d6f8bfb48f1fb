"""Requests a second on one core: visitscore beside other Python model servers, under wrk.

Each server gets its own environment, one worker, and the first core; wrk gets the last core. All
answer the same 1,000 visits: a real note of 2 to 3 KB, 25 real answers and 22 real attributes.
Needs Linux, two cores, wrk, and the public data (VISITSCORE_SHARED).
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from benchmarks.harness.data import DATA, ROOT, real_visits
from benchmarks.harness.load import load, write_bodies
from benchmarks.harness.models import export, public_study
from benchmarks.harness.processes import CORES, listening, megabytes, pinned
from benchmarks.harness.tables import print_header, print_row
from benchmarks.peers.ordinary import Row

PEERS = ROOT / "benchmarks" / "peers"
QUIET = {
    "BENTOML_DO_NOT_TRACK": "true",
    "DO_NOT_TRACK": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "ORT_DISABLE_TELEMETRY": "1",
    "OMP_NUM_THREADS": "1",
}
FIT = f"python -m ordinary {shlex.quote(str(DATA))}"
UVICORN = "uvicorn {}:app --port {{port}} --no-access-log --no-proxy-headers --no-server-header"


@dataclass(frozen=True)
class Recipe:
    install: str
    prepare: list[str]
    start: str
    path: str
    body: Callable[[Row], object] = lambda row: {"observations": row}
    env: dict[str, str] = field(default_factory=dict)


SERVERS = {
    "visitscore": Recipe(
        shlex.quote(str(ROOT)), [], "visitscore-serve --models models --port {port}", "/v1/score"
    ),
    "mlflow": Recipe(
        "mlflow uvicorn[standard]",
        [FIT, "python -m on_mlflow"],
        "mlflow models serve -m model --env-manager local --workers 1 --port {port}",
        "/invocations",
        lambda row: {"inputs": row},
        {"UVICORN_ACCESS_LOG": "false"},
    ),
    "kserve": Recipe(
        "kserve scikit-learn uvicorn[standard]",
        [FIT],
        "python -m on_kserve {port}",
        "/v1/models/scores:predict",
        lambda row: {"instances": [row]},
    ),
    "mlserver": Recipe(
        "mlserver scikit-learn httptools",
        [FIT, "python -m on_mlserver"],
        "env MLSERVER_HTTP_PORT={port} MLSERVER_GRPC_PORT=0 mlserver start .",
        "/v2/models/scores/infer",
        lambda row: {
            "inputs": [{"name": "v", "shape": [1], "datatype": "BYTES", "data": [json.dumps(row)]}]
        },
    ),
    "bentoml": Recipe(
        "bentoml scikit-learn uvicorn[standard]",
        [FIT],
        "bentoml serve on_bentoml:Scores --host 127.0.0.1 --port {port}",
        "/score",
        env={"BENTOML_HOME": "home"},
    ),
    "fastapi": Recipe(
        "fastapi scikit-learn uvicorn[standard]", [FIT], UVICORN.format("on_fastapi"), "/score"
    ),
    "fastapi-tuned": Recipe(
        "fastapi onnxruntime skl2onnx scikit-learn<1.10 uvicorn[standard]",
        [FIT, "python -m on_fastapi_tuned"],
        UVICORN.format("on_fastapi_tuned"),
        "/score",
    ),
}

# These two can gather waiting requests into one call, as visitscore does. They share environments.
SERVERS["mlserver+batching"] = replace(
    SERVERS["mlserver"], prepare=[FIT, "python -m on_mlserver batching"]
)
SERVERS["bentoml+batching"] = replace(
    SERVERS["bentoml"], path="/batching", body=lambda row: {"observations": [row]}
)


def set_up(recipe: Recipe, folder: Path) -> dict[str, str]:
    """Installs and prepares a server, and returns the environment to run it in."""
    programs = folder / "venv" / "bin"
    if not programs.exists():
        subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    paths = {"PATH": f"{programs}:{os.environ['PATH']}", "PYTHONPATH": str(PEERS)}
    env = os.environ | QUIET | paths | recipe.env
    for command in [f"python -m pip install --quiet {recipe.install}", *recipe.prepare]:
        done = subprocess.run(shlex.split(command), cwd=folder, env=env, capture_output=True)
        if done.returncode:
            sys.exit(f"{command} failed:\n{done.stderr.decode()}")
    return env


def measure(name: str, work: Path, visits: list[Row], seconds: int) -> None:
    recipe, folder = SERVERS[name], work / name.removesuffix("+batching")
    folder.mkdir(parents=True, exist_ok=True)
    env = set_up(recipe, folder)
    if name == "visitscore":
        export(public_study("real"), folder / "models")
    bodies = write_bodies(folder / "bodies.jsonl", map(recipe.body, visits))
    first = json.dumps(recipe.body(visits[0])).encode()
    with listening(pinned(shlex.split(recipe.start), CORES[0]), folder, env) as server:
        start = server.wait_until(lambda: b"cure" in server.ask("POST", recipe.path, first))
        url, cells = server.url + recipe.path, []
        load(url, bodies, 16, 2)
        for connections in (1, 16):
            runs = [load(url, bodies, connections, seconds) for _ in range(3)]
            rate, p50, p99 = map(statistics.median, zip(*runs, strict=True))
            cells += [f"{rate:,.0f}", f"{p50:.2f}", f"{p99:.2f}"]
        print_row(name, *cells, f"{megabytes(server.process.pid):.0f}", f"{start:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SERVERS, default=list(SERVERS))
    parser.add_argument("--seconds", type=int, default=3, help="of each of three runs")
    parser.add_argument(
        "--work", type=Path, default=PEERS.parent / ".work", help="for environments"
    )
    options = parser.parse_args()
    visits = real_visits()
    latency = "p50 ms", "p99 ms"
    print_header("Server", "1: req/s", *latency, "16: req/s", *latency, "MB", "Start s")
    for name in options.only:
        measure(name, options.work.resolve(), visits, options.seconds)


if __name__ == "__main__":
    main()
