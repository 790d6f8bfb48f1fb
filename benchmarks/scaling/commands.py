"""Each command from start to end, and how soon each answers `--help`."""

from pathlib import Path

from benchmarks.harness.data import column, grown, write_rows
from benchmarks.harness.processes import Cost, run
from benchmarks.harness.tables import print_header, print_row
from benchmarks.scaling.rows import TIMES, print_costs, print_heading

PATIENTS, SCORED, NOTES = 600, 3_000, 500


def _session(folder: Path, times: int) -> dict[tuple[str, str], Cost]:
    folder.mkdir()
    texts = grown(column("notes_mixed", "note"), column("notes_mixed", "specialty"), NOTES * times)
    write_rows(folder / "notes.csv", ({"text": text} for text, _ in texts))
    run(folder, "visitscore", "simulate", "others", "--patients", SCORED * times)
    clinic, others = f"{PATIENTS} patients", f"{SCORED:,} patients"
    score = "score demo others/simulated_visits.csv --models models --out results"
    commands = {
        ("`simulate`", clinic): f"simulate . --patients {PATIENTS * times}",
        ("`init`", clinic): "init simulated_visits.csv",
        ("`prepare`", clinic): "prepare demo.toml --only cure --out prepared.csv",
        ("`train`, with reports", clinic): "train demo.toml",
        ("`compare --only cure`", clinic): "compare demo.toml --only cure",
        ("`promote`", clinic): "promote demo",
        ("`status`", clinic): "status demo",
        ("`export`", clinic): "export demo models",
        ("`score` to JSON Lines", others): f"{score}.jsonl",
        ("`score` to CSV", others): f"{score}.csv",
        ("`score` to Parquet", others): f"{score}.parquet",
        ("`annotate`", f"{NOTES} notes"): "annotate notes.csv --out notes.jsonl",
    }
    return {row: run(folder, "visitscore", *line.split()) for row, line in commands.items()}


def measure(folder: Path) -> None:
    print_heading("Command", "Time")
    usual, large = (_session(folder / f"session{times}", times) for times in TIMES)
    for row in usual:
        print_costs(*row, usual[row], large[row], wall=True)

    print_header("`--help`", "Seconds")
    subcommands = "demo simulate init prepare train compare promote rollback status export score"
    lines = [["visitscore", name] for name in [*subcommands.split(), "annotate"]]
    slowest = max(run(folder, *line, "--help").seconds for line in [["visitscore"], *lines])
    print_row("`visitscore`: the slowest command", f"{slowest:.2f}")
    for program in ("visitscore-serve", "visitscore-bridge", "visitscore-key"):
        print_row(f"`{program}`", f"{run(folder, program, '--help').seconds:.2f}")
