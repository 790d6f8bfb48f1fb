"""Everything that decides how a note is read, as plain data."""

import msgspec


class Rules(msgspec.Struct, frozen=True):
    language: str
    stop_words: list[str]
    symptoms: dict[str, str] = {}
    medications: dict[str, str] = {}

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)

    @classmethod
    def from_json(cls, data: bytes) -> "Rules":
        return msgspec.json.decode(data, type=cls)
