"""The words that decide how a note is read, as plain data that a model package carries."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from importlib.resources import files
from typing import Self

import msgspec

from visitscore_contracts.notes.tokens import spelling

LANGUAGES = ("en", "es")
_CHOICE = re.compile(r"\{([^{}]*)\}")


class Rules(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A language's cues and the lexicons. Every phrase is its tokens, joined by spaces."""

    language: str
    stop_words: list[str]
    cues: dict[str, str]  # phrase -> role
    headings: dict[str, str]  # phrase -> section
    prescription: dict[str, str]  # dose, frequency or duration -> regular expression
    replacement: str = "(?!)"  # a regular expression, as en-orders.toml describes
    symptoms: dict[str, str] = {}  # phrase -> entry, as `lexicon` describes
    medications: dict[str, str] = {}
    sources: list[str] = []  # credit for the lexicons

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)

    @classmethod
    def from_json(cls, data: bytes) -> Self:
        return msgspec.json.decode(data, type=cls)

    @classmethod
    def for_language(cls, language: str) -> Self:
        """The built-in rules of a language, with no lexicon."""
        if language not in LANGUAGES:
            raise ValueError(f'no rules for language "{language}"; use {" or ".join(LANGUAGES)}')
        symbols, data = _read("symbols"), _read(language)
        parts = _read(f"{language}-orders")["prescription"]
        return cls(
            language=language,
            stop_words=sorted({spelling(word) for word in data["words"]["stop"].split()}),
            cues=_by_phrase(symbols["cues"], symbols) | _by_phrase(data["cues"], symbols),
            headings=_by_phrase(data["headings"], symbols),
            prescription={
                name: _fill(parts[name], parts) for name in ("dose", "frequency", "duration")
            },
            replacement=_fill(parts["replacement"], parts),
        )


def expand(phrase: str) -> Iterator[str]:
    """Each reading of a phrase with choices: "{no|} fever" gives "no fever" and " fever"."""
    choice = _CHOICE.search(phrase)
    if choice is None:
        yield phrase
        return
    for option in choice[1].split("|"):
        yield from expand(phrase[: choice.start()] + option + phrase[choice.end() :])


def _read(name: str) -> dict[str, dict[str, str]]:
    return tomllib.loads((files(__package__) / "languages" / f"{name}.toml").read_text("utf-8"))


def _fill(template: str, parts: dict[str, str]) -> str:
    return re.sub(r"<([a-z_]+)>", lambda name: _fill(parts[name[1]], parts), template)


def _by_phrase(lists: dict[str, str], symbols: dict[str, dict[str, str]]) -> dict[str, str]:
    return {
        spelling(phrase): name
        for name, listed in lists.items()
        for phrase in _phrases(_fill(listed, symbols["shorthand"]))
    }


def _phrases(listed: str) -> Iterable[str]:
    entries = re.split(r",\s", listed)
    return (phrase for entry in entries for phrase in expand(entry) if phrase.strip())
