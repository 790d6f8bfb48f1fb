"""CPU time of note analysis on real notes and on worst cases, and medspaCy's beside it.

To include it, pass the Python of an environment with `pip install medspacy "numpy<2"`.
"""

import json
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from notes_accuracy import DATA, rows

from visitscore_contracts.notes import Analyser, Rules, View
from visitscore_trainer.lexicon import build_rules

NOTE_CHARACTERS = 2_500
WORST_CASES = {
    "no punctuation": "denies tremor and falls or ",
    "all cues": "no not mother if stopped ",
    "all drugs": "aspirin 5 mg ",
    "all labels": "denies:\n",
    "one word": "x",
}


def seconds(work: Callable[[str], object], texts: Sequence[str]) -> float:
    start = time.process_time()
    for text in texts:
        work(text)
    return time.process_time() - start


def peer_seconds(python: str, rules: Rules, warm_up: list[str], notes: list[str]) -> float:
    lexicons = {"SYMPTOM": rules.symptoms, "MEDICATION": rules.medications}
    phrases = [(phrase, kind) for kind in lexicons for phrase in lexicons[kind]]
    with TemporaryDirectory() as folder:
        job = Path(folder, "job.json")
        job.write_text(json.dumps({"phrases": phrases, "warm_up": warm_up, "notes": notes}))
        command = [python, Path(__file__).with_name("notes_peer.py"), job]
        return float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split()[-1])


def main() -> None:
    rules = build_rules()
    texts = list(dict.fromkeys(row["note"] for row in rows(DATA / "notes_mixed.csv")))
    unseen, seen = texts[::10], [text for at, text in enumerate(texts) if at % 10]
    per_note = 1e6 * NOTE_CHARACTERS / sum(map(len, unseen))

    def job(name: str) -> Callable[[str], object]:
        """Each job has an analyser of its own, so that none warms another's caches."""
        if name == "annotate":
            return Analyser(rules).annotate
        terms = partial(Analyser(rules).terms, view=View(name))
        counts = Counter(term for text in seen for term in set(terms(text)))
        return Analyser(rules).encoder(View(name), [t for t in counts if counts[t] > 2]).encode

    print(f"microseconds for {NOTE_CHARACTERS:,} characters: unseen notes, then the same again")
    jobs, times = {name: job(name) for name in ("words", "symptoms", "annotate")}, {}
    for name, work in jobs.items():
        seconds(work, seen)
        times[name] = seconds(work, unseen)
        again = min(seconds(work, unseen) for _ in range(5))
        print(f"{name:16}{times[name] * per_note:9.0f}{again * per_note:9.0f}")
    for python in sys.argv[1:]:
        peer = peer_seconds(python, rules, seen[:20], unseen)
        print(f"{'medspaCy':16}{peer * per_note:9.0f}   {peer / times['annotate']:.0f} times ours")

    print("milliseconds for 100,000 and 1,000,000 characters: words, then annotate")
    for name, unit in WORST_CASES.items():
        cases = [[unit * (size // len(unit))] for size in (100_000, 1_000_000)]
        taken = [seconds(jobs[job], case) for job in ("words", "annotate") for case in cases]
        print(f"{name:16}" + "".join(f"{1e3 * value:9.0f}" for value in taken))

    data, start = rules.to_json(), time.process_time()
    Analyser(Rules.from_json(data)).annotate("Tremor on levodopa.")
    print(f"{len(data) / 1e6:.1f} MB of rules load in {1e3 * (time.process_time() - start):.0f} ms")


if __name__ == "__main__":
    main()
