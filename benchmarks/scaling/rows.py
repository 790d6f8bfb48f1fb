"""The rows of the scaling table."""

from benchmarks.harness.processes import Cost
from benchmarks.harness.tables import print_header, print_row

TIMES = (1, 10)


def print_heading(part: str, clock: str) -> None:
    print_header(part, "Usual size", clock, "At ten times", "Ratio", "MB", "At ten times", "Ratio")


def print_costs(name: str, size: str, usual: Cost, large: Cost, *, wall: bool = False) -> None:
    short, long = (cost.seconds if wall else cost.cpu_seconds for cost in (usual, large))
    times = _duration(short), _duration(long), f"{long / short:.1f}"
    least, most = usual.megabytes, large.megabytes
    print_row(name, size, *times, f"{least:,.0f}", f"{most:,.0f}", f"{most / least:.1f}")


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"
