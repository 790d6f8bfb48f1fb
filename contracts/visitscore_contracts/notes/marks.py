"""What the cues say about each token, as bits."""

NO_FINDING = 1  # a finding that starts here is denied
NO_DRUG = 2  # a drug that starts here is not being taken
NO_ENDING = 4  # whatever ends here is denied: "chest pain free", but not "non-productive cough"
FAMILY = 8
HYPOTHETICAL = 16
NO = NO_FINDING | NO_DRUG

PREFIXES = ("", "no ", "family ", "no family ", "if ")
_WITH = [bytes(value | bits for value in range(256)) for bits in range(32)]


class Marks(bytearray):
    __slots__ = ()

    def add(self, start: int, end: int, bits: int) -> None:
        self[start:end] = self[start:end].translate(_WITH[bits])

    def of_phrase(self, start: int, end: int, denial: int) -> int:
        """A phrase's marks, given which `denial` bits count for its kind."""
        first, last = self[start], self[end - 1]
        denied = first & denial or last & NO_ENDING
        return (NO if denied else 0) | (first & (FAMILY | HYPOTHETICAL))


def _prefix(bits: int) -> int:
    denied = bool(bits & (NO | NO_ENDING))
    if bits & FAMILY:
        return 2 + denied
    return 1 if denied else 4 if bits & HYPOTHETICAL else 0


PREFIX_OF_MARKS = bytes(map(_prefix, range(256)))
