"""How long small requests wait while another caller keeps the same worker busy with large ones."""

import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.client import HTTPConnection
from threading import Event

from benchmarks.harness.data import real_notes, real_visits
from benchmarks.harness.models import export, public_study
from benchmarks.harness.processes import Server, scratch_folder, serving
from benchmarks.harness.tables import print_header, print_row

SECONDS = 3


def waits(server: Server, path: str, bodies: list[bytes], done: Event, pause: float) -> list[float]:
    """The milliseconds that each request took, on a connection of its own."""
    caller = replace(server, connection=HTTPConnection("127.0.0.1", server.port))
    times: list[float] = []
    while not done.wait(pause):
        start = time.perf_counter()
        caller.ask("POST", path, bodies[len(times) % len(bodies)])
        times.append(1e3 * (time.perf_counter() - start))
    return times


def main() -> None:
    visits = [{"observations": visit} for visit in real_visits()]
    small = [json.dumps(visit).encode() for visit in visits]
    note = {"note": " ".join(real_notes() * 2)[:1_000_000]}
    large = {
        "Nothing": ("/v1/score", None),
        "Batches of 1,000 visits": ("/v1/score/batch", {"visits": visits}),
        "Notes of 1,000,000 characters": ("/v1/score", {"observations": note}),
    }
    print_header("Beside", "Small request: p50 ms", "p99 ms", "Large request: p50 ms")
    with scratch_folder() as folder, serving(export(public_study("real"), folder)) as server:
        for name, (path, body) in large.items():
            done = Event()
            with ThreadPoolExecutor() as pool:
                ours = pool.submit(waits, server, "/v1/score", small, done, 0.002)
                bodies = [json.dumps(body).encode()]
                theirs = pool.submit(waits, server, path, bodies, done, 0) if body else None
                time.sleep(SECONDS)
                done.set()
            shares = statistics.quantiles(ours.result(), n=100)
            slow = f"{statistics.median(theirs.result()):.0f}" if theirs else ""
            print_row(name, f"{shares[49]:.1f}", f"{shares[98]:.1f}", slow)


if __name__ == "__main__":
    main()
