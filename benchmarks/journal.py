"""Times the journal's routes on both stores, with 100,000 simulated visits that all have outcomes.

python -m benchmarks.journal [--visits N] [--store sqlite|redis]
"""

import argparse
import os
import shutil
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta
from itertools import count, groupby, islice
from operator import attrgetter
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from tests.clinic import NOT_OBSERVED
from tests.servers import Server, eventually, redis_server

from visitscore_contracts.folder import Release, write_releases
from visitscore_contracts.result import ModelRef
from visitscore_service.journal import records
from visitscore_service.journal.cases import approve, write_case
from visitscore_service.journal.charts import Chart, Charts
from visitscore_service.journal.stores import open_store
from visitscore_trainer.simulation import simulate_clinic, write_clinic
from visitscore_trainer.study import read_study
from visitscore_trainer.training import train_model

TARGET_MS = 50
REQUESTS = 100
DAYS = 365


def simulated_records(visits: int) -> Iterator[records.VisitRecord]:
    """Spread evenly over the last year. What was `answered` is made up, to save scoring it."""
    random, now = Random(0), records.now()
    for row in islice(simulate_clinic(visits // 3 + 9, seed=1), visits):
        said = records.Answered(ModelRef("demo-cure", "1"), round(random.random(), 4))
        yield records.VisitRecord(
            format=records.FORMAT,
            patient_id=str(row["patient_id"]),
            visit_id=str(row["visit"]),
            time=(now - timedelta(random.randrange(DAYS))).isoformat(),
            observations={k: v for k, v in row.items() if k not in NOT_OBSERVED},
            recorded_at=now,
            recorded_by="benchmark",
            source="clinician",
            answered={"cure": said},
            outcome=records.Outcome(cured=bool(row["remitted"]), treatment="Rest", by="a", at=now),
        )


def fill(url: str, patients: list[list[records.VisitRecord]]) -> None:
    charts = Charts(open_store(url))

    def store(number: int) -> None:
        def edit(chart: Chart) -> None:
            for record in patients[number]:
                chart.put(record)
            if number % 30 == 0:
                case = write_case(chart, "V01", "Simulated", "Rest", by="a")
                for name in "abc":
                    approve(chart, "V01", case.revision, by=name)

        charts.change(patients[number][0].patient_id, edit)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(store, range(len(patients))))


def cpu_seconds(server: Server) -> float:
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def report(name: str, server: Server, ask: Callable[[], object], requests: int = REQUESTS) -> None:
    waits, before = [], cpu_seconds(server)
    for _ in range(requests):
        start = time.perf_counter()
        ask()
        waits.append(1000 * (time.perf_counter() - start))
    cpu = 1000 * (cpu_seconds(server) - before) / requests
    high = sorted(waits)[int(0.95 * (requests - 1))]
    print(f"  {name:34}{statistics.median(waits):9.1f}{high:9.1f}{cpu:9.1f}", flush=True)


def measure(
    server: Server, patients: list[list[records.VisitRecord]], promote: Callable[[], None]
) -> None:
    http, random, fresh = server.http, Random(0), count()

    def any_patient() -> str:
        return f"/v1/patients/{random.choice(patients)[0].patient_id}"

    def get(route: str) -> dict[str, list[dict[str, str]]]:
        return http.get(route).raise_for_status().json()  # type: ignore[no-any-return]

    def page() -> None:
        patient = any_patient()
        for part in ("", "/visits/V01/findings", "/visits/V01/similar", "/messages"):
            get(patient + part)

    def record() -> None:
        visit = {"observations": random.choice(patients)[0].observations}
        http.put(f"{any_patient()}/visits/new{next(fresh)}", json=visit).raise_for_status()

    def matched_by() -> str:
        return get(f"{any_patient()}/visits/V01/similar")["matched_by"][0]["version"]

    findings = {"observations": {"age": 60, "adherence": "poor"}}
    asks: dict[str, Callable[[], object]] = {
        "a patient's visits": lambda: get(any_patient()),
        "today's list, 50 visits": lambda: get("/v1/visits?zone=UTC"),
        "similar cases": matched_by,
        "a patient's page, all 4 requests": page,
        "querying the case base": lambda: http.post(
            "/v1/cases/query", json=findings
        ).raise_for_status(),
        "recording a visit": record,
    }
    eventually(lambda: http.get("/v1/outcomes/metrics").is_success, 1800)
    print(f"  started and indexed in {cpu_seconds(server):.0f} s of CPU")
    print(f"  {f'ms (target: {TARGET_MS})':34}{'median':>9}{'95%':>9}{'CPU':>9}")
    page()
    for name, ask in asks.items():
        report(name, server, ask)
    report("live metrics", server, lambda: get("/v1/outcomes/metrics"), 10)
    status = Path(f"/proc/{server.process.pid}/status").read_text().split()
    print(f"  the worker holds {int(status[status.index('VmRSS:') + 1]) // 1024} MB")
    report("export", server, lambda: http.get("/v1/outcomes/export").raise_for_status(), 1)
    promote()
    eventually(lambda: get("/v1/models")["models"][0]["version"] == "2")
    for name in list(asks)[:3]:
        report(f"{name.split(',')[0]}, reindexing", server, asks[name])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visits", type=int, default=100_000)
    parser.add_argument("--store", choices=["sqlite", "redis"], action="append")
    options = parser.parse_args()
    by_patient = groupby(simulated_records(options.visits), attrgetter("patient_id"))
    patients = [list(visits) for _, visits in by_patient]
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        study = read_study(write_clinic(folder))
        packages = [train_model(study, kind).package for kind in study.models]

        def release(version: str) -> None:
            write_releases(folder / "models", [Release(package, version) for package in packages])

        for store in options.store or ["sqlite", "redis"]:
            print(f"{store}: {options.visits:,} visits of {len(patients):,} patients", flush=True)
            release("1")
            with ExitStack() as stack:
                url = f"sqlite:///{folder / 'journal.db'}"
                if store == "redis":
                    url = stack.enter_context(redis_server(shutil.which, folder)).url
                fill(url, patients)
                server = Server(folder, "--models", folder / "models", "--journal", url)
                server.http.timeout = 600
                measure(stack.enter_context(server).ready(), patients, lambda: release("2"))


if __name__ == "__main__":
    main()
