"""Requests a second on one core: visitscore beside other Python model servers, under wrk.

    python benchmarks/serving.py [--only mlflow kserve ...] [--seconds 5] [--work DIR]

Each server gets its own environment, one worker, and the first core; wrk gets the last core. All
answer the same 1,000 visits: a real note of 2 to 3 KB, 25 real answers and 20 real attributes.
Needs Linux, two cores, wrk, and the public data (VISITSCORE_SHARED).
"""

import argparse
import json
import os
import random
import shlex
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import httpx
from peers.ordinary import CATEGORIES, ITEMS, NUMBERS, Row, read_rows

HERE = Path(__file__).resolve().parent
SHARED = Path(os.environ.get("VISITSCORE_SHARED", HERE.parents[1] / "shared")).resolve()
CORES = sorted(os.sched_getaffinity(0))
QUIET = {
    "BENTOML_DO_NOT_TRACK": "true",
    "DO_NOT_TRACK": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "ORT_DISABLE_TELEMETRY": "1",
    "OMP_NUM_THREADS": "1",
}
FIT = f"python -m ordinary {shlex.quote(str(SHARED / 'data'))}"
UVICORN = "uvicorn {}:app --port {{port}} --no-access-log --no-proxy-headers --no-server-header"


@dataclass(frozen=True)
class Server:
    install: str
    prepare: list[str]
    start: str
    path: str
    body: Callable[[Row], object] = lambda row: {"observations": row}
    env: dict[str, str] = field(default_factory=dict)


SERVERS = {
    "visitscore": Server(shlex.quote(str(HERE.parent)), [], "", "/v1/score"),
    "mlflow": Server(
        "mlflow uvicorn[standard]",
        [FIT, "python -m on_mlflow"],
        "mlflow models serve -m model --env-manager local --workers 1 --port {port}",
        "/invocations",
        lambda row: {"inputs": row},
        {"UVICORN_ACCESS_LOG": "false"},
    ),
    "kserve": Server(
        "kserve scikit-learn uvicorn[standard]",
        [FIT],
        "python -m on_kserve {port}",
        "/v1/models/scores:predict",
        lambda row: {"instances": [row]},
    ),
    "mlserver": Server(
        "mlserver scikit-learn httptools",
        [FIT, "python -m on_mlserver"],
        "env MLSERVER_HTTP_PORT={port} MLSERVER_GRPC_PORT=0 mlserver start .",
        "/v2/models/scores/infer",
        lambda row: {
            "inputs": [{"name": "v", "shape": [1], "datatype": "BYTES", "data": [json.dumps(row)]}]
        },
    ),
    "bentoml": Server(
        "bentoml scikit-learn uvicorn[standard]",
        [FIT],
        "bentoml serve on_bentoml:Scores --host 127.0.0.1 --port {port}",
        "/score",
        env={"BENTOML_HOME": "home"},
    ),
    "fastapi": Server(
        "fastapi scikit-learn uvicorn[standard]", [FIT], UVICORN.format("on_fastapi"), "/score"
    ),
    "fastapi-tuned": Server(
        "fastapi onnxruntime skl2onnx scikit-learn<1.10 uvicorn[standard]",
        [FIT, "python -m on_fastapi_tuned"],
        UVICORN.format("on_fastapi_tuned"),
        "/score",
    ),
}


def real_visits(count: int = 1000) -> list[Row]:
    """Real notes, answers and attributes, drawn together at random."""
    chance, data = random.Random(0), SHARED / "data"
    notes = [r["note"] for r in read_rows(data / "notes_mixed.csv")]
    notes = [note for note in notes if 2000 <= len(note) <= 3000]
    answers, strokes = read_rows(data / "parkinson_nms.csv"), read_rows(data / "stroke.csv")
    return [
        {"note": notes[n % len(notes)]}
        | {item: int(answered[item]) if answered[item] else None for item in ITEMS}
        | {name: float(stroke[name]) for name in NUMBERS}
        | {name: stroke[name] or None for name in CATEGORIES}
        for n in range(count)
        for answered, stroke in [(chance.choice(answers), chance.choice(strokes))]
    ]


def export_real(work: Path) -> Path:
    """The models of the study `real`, trained by the environment that runs this script."""
    with tempfile.TemporaryDirectory() as home:
        env = os.environ | {"VISITSCORE_HOME": home, "MLFLOW_TRACKING_URI": ""}
        study, folder = SHARED / "studies" / "real.toml", work / "models"
        steps = (["train", study, "--no-report"], ["promote", "real"], ["export", "real", folder])
        for step in steps:
            command = [Path(sys.executable).with_name("visitscore"), *step]
            subprocess.run(command, env=env, check=True, capture_output=True)
    return folder


def set_up(server: Server, folder: Path) -> dict[str, str]:
    """Installs and prepares a server, and returns the environment to run it in."""
    programs = folder / "venv" / "bin"
    if not programs.exists():
        subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    paths = {"PATH": f"{programs}:{os.environ['PATH']}", "PYTHONPATH": str(HERE / "peers")}
    env = os.environ | QUIET | paths | server.env
    for command in [f"python -m pip install --quiet {server.install}", *server.prepare]:
        done = subprocess.run(shlex.split(command), cwd=folder, env=env, capture_output=True)
        if done.returncode:
            sys.exit(f"{command} failed:\n{done.stderr.decode()}")
    return env


@contextmanager
def running(command: str, folder: Path, env: dict[str, str]) -> Iterator[tuple[str, int]]:
    """A server on the first core: its address, and its process group."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    pinned = ["taskset", "--cpu-list", str(CORES[0]), *shlex.split(command.format(port=port))]
    with (folder / "server.log").open("w") as log:
        process = subprocess.Popen(
            pinned, cwd=folder, env=env, stdout=log, stderr=log, start_new_session=True
        )
    try:
        yield f"http://127.0.0.1:{port}", process.pid
    finally:
        for pid in descendants(process.pid):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        process.wait()


def descendants(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for file in lists for child in file.read_text().split()]
    return [pid, *(each for child in children for each in descendants(child))]


def megabytes(pid: int) -> float:
    pages = (int(Path(f"/proc/{each}/statm").read_text().split()[1]) for each in descendants(pid))
    return sum(pages) * os.sysconf("SC_PAGE_SIZE") / 1e6


def seconds_to_first_answer(url: str, body: object) -> float:
    with httpx.Client(trust_env=False) as http:
        start = time.monotonic()
        while time.monotonic() < start + 120:
            with suppress(httpx.TransportError):
                if "cure" in http.post(url, json=body).text:
                    return time.monotonic() - start
            time.sleep(0.01)
    sys.exit(f"{url} never answered; see server.log in the work folder")


def load(url: str, bodies: Path, connections: int, seconds: int) -> dict[str, float]:
    wrk = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "-s", HERE / "wrk.lua", url]
    command = ["taskset", "--cpu-list", str(CORES[-1]), *wrk, "--", bodies]
    figures = json.loads(subprocess.check_output(command).splitlines()[-1])
    if figures["failed"]:
        sys.exit(f"{figures['failed']} requests to {url} failed")
    return figures


def measure(name: str, work: Path, visits: list[Row], seconds: int) -> str:
    server, folder = SERVERS[name], work / name
    folder.mkdir(parents=True, exist_ok=True)
    env = set_up(server, folder)
    start = server.start or f"visitscore-serve --models {export_real(work)} --port {{port}}"
    bodies = folder / "bodies.jsonl"
    bodies.write_text("".join(json.dumps(server.body(visit)) + "\n" for visit in visits))
    with running(start, folder, env) as (address, pid):
        url = address + server.path
        first = seconds_to_first_answer(url, server.body(visits[0]))
        load(url, bodies, 16, 2)
        cells = [name]
        for connections in (1, 16):
            runs = [load(url, bodies, connections, seconds) for _ in range(3)]
            rate, p50, p99 = (statistics.median(r[k] for r in runs) for k in ("rate", "p50", "p99"))
            cells += [f"{rate:,.0f}", f"{p50:.2f}", f"{p99:.2f}"]
        return f"| {' | '.join(cells)} | {megabytes(pid):.0f} | {first:.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--only", nargs="+", choices=SERVERS, default=list(SERVERS))
    parser.add_argument("--seconds", type=int, default=5, help="of each of three runs")
    parser.add_argument("--work", type=Path, default=HERE / ".work", help="for the environments")
    options = parser.parse_args()
    visits = real_visits()
    print("| Server | 1: req/s | p50 ms | p99 ms | 16: req/s | p50 ms | p99 ms | MB | Start s |")
    print("|---|" + "--:|" * 8)
    for name in options.only:
        print(measure(name, options.work.resolve(), visits, options.seconds), flush=True)


if __name__ == "__main__":
    main()
