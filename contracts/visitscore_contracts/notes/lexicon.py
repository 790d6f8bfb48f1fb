"""Finds a lexicon's phrases among a note's tokens.

A lexicon maps a phrase's key to an entry, which is its name with these conventions:

    "carbidopa/levodopa"  several things at once
    "no fever"            a phrase that holds its own negation, such as "afebrile"
    "?potassium"          also a laboratory test, so it counts only where it reads as a drug
    ""                    no mention: "fall asleep" hides "fall"
"""

from collections.abc import Iterator, Mapping
from itertools import compress, count

from visitscore_contracts.notes.tokens import normal

NEGATED, DOUBTFUL = "no ", "?"
_SHORT = 3  # letters


def key(token: str) -> str:
    """The form in which lexicons hold a token: singular, and in American spelling."""
    word = normal(token)
    if len(word) <= _SHORT:
        return word
    if word.endswith("ies"):
        word = word[:-3] + "y"
    elif word.endswith(("sses", "shes", "ches", "xes")):
        word = word[:-2]
    elif word.endswith("s") and not word.endswith(("ss", "us", "is", "does")):
        word = word[:-1]
    if word.endswith("che"):  # so that "aches" and "ache" agree, as "twitches" and "twitch" do
        word = word[:-1]
    if len(word) <= _SHORT + 1:  # not "toe" or "four"
        return word
    return word.replace("ae", "e").replace("oe", "e").replace("our", "or")


class Lexicon:
    def __init__(self, entries: Mapping[str, str]) -> None:
        self._entries = entries
        self._beginnings: set[str] = set()
        for phrase in entries:
            while (phrase := phrase.rpartition(" ")[0]) and phrase not in self._beginnings:
                self._beginnings.add(phrase)

    def at(self, keys: list[str], start: int) -> list[tuple[int, str]]:
        """The end and entry of each phrase that starts at a token, shortest first."""
        phrase, end, found = keys[start], start + 1, []
        while True:
            if (entry := self._entries.get(phrase)) is not None:
                found.append((end, entry))
            if phrase not in self._beginnings:
                return found
            phrase = f"{phrase} {keys[end]}"
            end += 1

    def starts(self, keys: list[str]) -> Iterator[int]:
        words = set(keys)
        firsts = (self._entries.keys() & words) | (words & self._beginnings)
        return compress(count(), map(firsts.__contains__, keys))

    def longest(self, keys: list[str]) -> Iterator[tuple[int, int, str]]:
        """Phrases that do not overlap: leftmost first, then longest."""
        done = 0
        for start in self.starts(keys):
            if start >= done and (found := self.at(keys, start)):
                done, entry = found[-1]
                if entry:
                    yield start, done, entry
