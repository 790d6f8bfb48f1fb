"""What one visit costs a server in each format, and what a 2 MB Synthea bundle costs."""

import json
import os
import socket
import statistics
import subprocess
import sys
import time
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

from visitscore_contracts.folder import Release, write_releases
from visitscore_trainer.simulation import simulate_clinic, write_clinic
from visitscore_trainer.study import read_study
from visitscore_trainer.training import train_model

ROOT = Path(__file__).parents[1]
SHARED = Path(os.environ.get("VISITSCORE_SHARED", ROOT.parent / "shared"))
FORMATS = {
    "JSON": ("/v1/score", "visit.json"),
    "FHIR": ("/fhir/$score", "fhir-bundle.json"),
    "CDS Hooks": ("/cds-services/visitscore-patient-view", "cds-patient-view.json"),
    "HL7 v2": ("/hl7v2", "oru-r01.hl7"),
}
VISITS, ROUNDS = 200, 9


class Server:
    def __init__(self, port: int, pid: int) -> None:
        self._connection = HTTPConnection("127.0.0.1", port)
        # Linux's clock of another process's CPU time.
        self._clock = (~pid << 3) | 2

    def cost(self, path: str, bodies: list[bytes]) -> tuple[float, float]:
        """The server's CPU seconds and the wall seconds, for one request."""
        cpu, wall = time.clock_gettime(self._clock), time.perf_counter()
        for body in bodies:
            self._connection.request("POST", path, body)
            response = self._connection.getresponse()
            answer = response.read()
            assert response.status == 200, answer
            assert b"demo-cure" in answer, answer
        cpu, wall = time.clock_gettime(self._clock) - cpu, time.perf_counter() - wall
        return cpu / len(bodies), wall / len(bodies)


@contextmanager
def serving(folder: Path) -> Iterator[Server]:
    study = read_study(write_clinic(folder / "clinic", 200))
    packages = [train_model(study, kind).package for kind in study.models]
    write_releases(folder / "models", [Release(package, "1") for package in packages])
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = ["-m", "visitscore_service", "--models", str(folder / "models"), "--port", str(port)]
    env = os.environ | {"VISITSCORE_HOME": str(folder)}
    with subprocess.Popen([sys.executable, *command], env=env, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield Server(port, server.pid)
        finally:
            server.terminate()


def example(name: str, note: str, number: int) -> bytes:
    """The example request, with another note, patient and time of day."""
    folder = ROOT / "examples" / "requests"
    text = (folder / name).read_text()
    own = json.loads((folder / "visit.json").read_text())["observations"]["note"]
    if name.endswith(".hl7"):
        lines = own.split("\n")
        for old, new in zip(lines, [note.replace("\n", "~"), "", "", ""], strict=True):
            text = text.replace(old, new)
        text = text.replace("0815", f"08{number % 60:02}")
    else:
        text = json.dumps(json.loads(text), separators=(",", ":"))
        text = text.replace(json.dumps(own), json.dumps(note))
        text = text.replace(b64encode(own.encode()).decode(), b64encode(note.encode()).decode())
        text = text.replace("T08:15", f"T08:{number % 60:02}")
    return text.replace("sim-0417", f"sim-{number}").encode()


def synthea_bundle(size: int) -> bytes:
    """A public bundle whose entries are repeated under new ids, until it is that large."""
    bundle = json.loads(
        min((SHARED / "formats/fhir_r4/synthea_bundles").glob("*.json")).read_text()
    )
    patient, *others = bundle["entry"]
    entries = [patient]
    while len(body := json.dumps(bundle | {"entry": entries}).encode()) < size:
        text = json.dumps(others)
        for entry in others:
            text = text.replace(name := entry["resource"]["id"], f"{len(entries):08}{name[8:]}")
        entries += json.loads(text)
    return body


def main() -> None:
    notes = [str(row["note"]) for row in simulate_clinic(VISITS, seed=2)]
    with TemporaryDirectory() as folder, serving(Path(folder)) as server:
        for joined in (1, 5):
            texts = [" ".join(notes[n : n + joined]) for n in range(VISITS)]
            print(f"Notes of {statistics.mean(map(len, texts)):,.0f} characters")
            bodies = {
                name: [example(file, text, n) for n, text in enumerate(texts)]
                for name, (_, file) in FORMATS.items()
            }
            # The formats take turns, so that a busy machine slows them alike.
            rounds = [
                {name: server.cost(path, bodies[name])[0] for name, (path, _) in FORMATS.items()}
                for _ in range(ROUNDS)
            ]
            for name in FORMATS:
                cost = statistics.median(each[name] for each in rounds)
                ratio = statistics.median(each[name] / each["JSON"] for each in rounds)
                print(f"  {name:10} {cost * 1e6:5.0f} microseconds of CPU, {ratio:.1f} times JSON")
        for size in (2_000_000, 8_000_000):
            body = synthea_bundle(size)
            costs = [server.cost("/fhir/$score", [body]) for _ in range(ROUNDS)]
            cpu, wall = (statistics.median(each) * 1e3 for each in zip(*costs, strict=True))
            print(f"Synthea, {len(body) / 1e6:.1f} MB: {cpu:.0f} ms of CPU, {wall:.0f} ms in all")


if __name__ == "__main__":
    main()
