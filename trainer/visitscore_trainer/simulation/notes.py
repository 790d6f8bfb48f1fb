"""Simulated clinic notes."""

import tomllib
from importlib.resources import files
from random import Random

_PHRASES = tomllib.loads(files(__package__).joinpath("phrases.toml").read_text(encoding="utf-8"))

DIAGNOSES: tuple[str, ...] = tuple(_PHRASES["diagnoses"])


def simulate_note(random: Random, diagnosis: str, second: str, typical: float) -> str:
    """`typical` is the share of specific phrases that come from `diagnosis` and not `second`."""

    def some(part: str, low: int, high: int) -> list[str]:
        phrases = []
        for _ in range(random.randint(low, high)):
            source = _PHRASES["diagnoses"][diagnosis if random.random() < typical else second]
            common = random.random() < 0.3
            phrases.append(random.choice(_PHRASES[f"common_{part}"] if common else source[part]))
        return list(dict.fromkeys(phrases))

    def any_symptom() -> str:
        return str(random.choice(_PHRASES["diagnoses"][random.choice(DIAGNOSES)]["symptoms"]))

    reported = some("symptoms", 3, 6)
    denied = [s for s in dict.fromkeys([any_symptom(), any_symptom()]) if s not in reported]
    history = [random.choice(_PHRASES["openings"]), f"Reports {', '.join(reported)}."]
    if denied:
        history.append(f"{random.choice(['Denies', 'No'])} {' or '.join(denied)}.")
    if random.random() < 0.2:
        history.append(f"{random.choice(['Mother', 'Father', 'Sister'])} had {any_symptom()}.")
    drugs = [f"{drug} {random.choice(_PHRASES['frequencies'])}" for drug in some("drugs", 1, 3)]
    sections = {
        "History": " ".join(history),
        "Medications": ", ".join(drugs) + ".",
        "Examination": " ".join(some("findings", 2, 4)),
        "Plan": " ".join(some("plans", 1, 3)),
    }
    return "\n".join(f"{heading}: {text}" for heading, text in sections.items())
