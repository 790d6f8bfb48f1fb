"""An OBX segment's codes and values, as a chart holds them."""

import re

from visitscore_contracts.mapping.chart import (
    BOUND,
    SEVERAL_VALUES,
    Coded,
    Content,
    Quantity,
    Unusable,
)
from visitscore_contracts.mapping.codes import Code, read_code
from visitscore_contracts.values import as_number, is_blank
from visitscore_service.ehr import attachments
from visitscore_service.ehr.hl7.message import Message, Segment

_NOT_NUMERIC = Unusable("OBX-5 must be a number, as OBX-2 says", malformed=True)
_POWER_OF_TEN = re.compile(r"[xX]? ?10")
_NO_ANSWER = ("NULLFL", "HL70353")


def codes(message: Message, raw: str, system: str = "") -> tuple[Code, ...]:
    """A coded field's code and its alternate. One that is only words is taken for a bare code."""
    code, words, own, other, _, others = message.components(raw.partition(message.repeat)[0], 6)
    # No system's name has a space: this is the rest of a LOINC name that held a caret.
    own = "" if " " in own else own
    found = (read_code(own or system, code),) if code else ()
    if other:
        return *found, read_code(others, other)
    return found or ((read_code("", words),) if words else ())


def contents(message: Message, obx: Segment) -> list[Content]:
    """One for each repeat of OBX-5 that has a value."""
    kind, raw = obx.raw(2), obx.raw(5)
    if kind in ("ST", "IS", "ID", ""):
        # In a string, a delimiter that was not escaped can only be text.
        text = message.text(raw).strip()
        number = as_number(text) if obx.raw(6) else None
        return [text if number is None else _quantity(message, obx, number)] if text else []
    values = [_content(message, obx, kind, repeat) for repeat in raw.split(message.repeat)]
    return [value for value in values if value is not None]


def note_text(message: Message, lines: list[Segment]) -> str | Unusable:
    """The text of a document's OBX segments. Each repeat and each segment is a line."""
    kind = lines[0].raw(2)
    if kind == "RP":
        return Unusable("the document is only a pointer")
    if kind != "ED":
        repeats = [repeat for obx in lines for repeat in obx.raw(5).split(message.repeat)]
        return attachments.read_text("\n".join(map(message.text, repeats)))
    parts = [obx.raw(5).split(message.component, 4) for obx in lines]
    _, family, form, encoding, _ = message.components(lines[0].raw(5), 5)
    media_type = form or family
    # A long document is cut into several segments, of which only the first need say what it is.
    data = [message.text(part[4] if len(part) == 5 else part[0]) for part in parts]
    if encoding.lower() == "base64":
        if not any(piece.endswith("=") for piece in data[:-1]):
            return attachments.read_base64("".join(data), media_type)
        texts = [attachments.read_base64(piece, media_type) for piece in data]
        return next((t for t in texts if not isinstance(t, str)), None) or "\n".join(
            map(str, texts)
        )
    if encoding.lower() == "hex":
        try:
            return attachments.read_bytes(bytes.fromhex("".join(data)), media_type)
        except ValueError:
            return attachments.DAMAGED
    return attachments.read_text("\n".join(data), media_type)


def _content(message: Message, obx: Segment, kind: str, raw: str) -> Content | None:
    if kind == "NM":
        if (number := as_number(raw)) is not None:
            return _quantity(message, obx, number)
        return None if is_blank(raw) else BOUND if raw.lstrip()[0] in "<>" else _NOT_NUMERIC
    if kind == "SN":
        comparator, first, separator, second = message.components(raw, 4)
        if separator or second:
            return SEVERAL_VALUES
        if not first:
            return _content(message, obx, "NM", comparator)
        return _content(message, obx, "NM", first) if comparator in ("", "=") else BOUND
    if kind in ("CE", "CWE", "CNE", "CF"):
        code, words, system, other, other_words, _, _, _, original = message.components(raw, 9)
        texts = tuple(filter(None, (words, other_words, original)))
        if system in _NO_ANSWER or not (code or other or texts):
            return None
        return Coded(codes(message, raw), texts) if code or other else texts[0]
    return SEVERAL_VALUES if raw else None


def _quantity(message: Message, obx: Segment, number: float) -> Content:
    if (flags := obx.raw(8)) and ("<" in flags or ">" in flags):
        return BOUND  # Off the instrument's scale.
    if not (raw := obx.raw(6)):
        return Quantity(number, ())
    unit, words, _, other = message.components(raw, 4)
    if words[:1].isdecimal() and _POWER_OF_TEN.fullmatch(unit):
        unit, words = f"{unit}^{words}", ""  # 10^9/L, with its caret not escaped.
    return Quantity(number, tuple(filter(None, (unit or words, other))))
