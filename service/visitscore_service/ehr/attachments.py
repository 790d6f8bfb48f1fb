"""The text of a document that is plain text, HTML or RTF."""

import re
from base64 import b64decode
from html.parser import HTMLParser

from visitscore_contracts.mapping.chart import Unusable

UNREADABLE = Unusable("the document is not plain text, HTML or RTF")
DAMAGED = Unusable("the document's encoding is not what it is said to be")

_FORMS = {
    "plain": "plain",
    "markdown": "plain",
    "text": "plain",
    "txt": "plain",
    "": "plain",
    "html": "html",
    "xhtml": "html",
    "xhtml+xml": "html",
    "rtf": "rtf",
    "x-rtf": "rtf",
}
_CHARSET = re.compile(r"charset *= *\"?([\w.:-]+)", re.I | re.A)
_BLOCKS = {"p", "div", "br", "li", "tr", "hr", "pre", "table", "section", "dt", "blockquote"}
_BLOCKS |= {f"h{level}" for level in range(1, 7)}
_UNSEEN = {"script", "style", "title", "del", "s", "strike"}


def form_of(media_type: str) -> str | None:
    """Plain, html or rtf; None for what cannot be read."""
    return _FORMS.get(media_type.partition(";")[0].rpartition("/")[2].strip().lower())


def charset_of(media_type: str) -> str | None:
    found = _CHARSET.search(media_type)
    return found[1] if found else None


def read_base64(data: str, media_type: str) -> str | Unusable:
    try:
        packed = "".join(data.split()).rstrip("=")
        content = b64decode(packed + "=" * (-len(packed) % 4), altchars=b"-_", validate=True)
    except ValueError:
        return DAMAGED
    return read_bytes(content, media_type)


def read_bytes(content: bytes, media_type: str) -> str | Unusable:
    if (form := form_of(media_type)) is None:
        return UNREADABLE
    try:
        text = content.decode(charset_of(media_type) or ("cp1252" if form == "rtf" else "utf-8"))
    except (ValueError, LookupError):
        return DAMAGED
    return read_text(text.removeprefix("\ufeff"), media_type)


def read_text(text: str, media_type: str = "") -> str | Unusable:
    form = form_of(media_type)
    if form is None or text.startswith("%PDF-"):
        return UNREADABLE
    # HL7 v2 has no type for these, so they arrive as ordinary text.
    start = text[:100].lstrip().lower()
    try:
        if form == "rtf" or start.startswith("{\\rtf"):
            from striprtf.striprtf import rtf_to_text

            # The space keeps striprtf from its search for links, whose time is not linear.
            text = re.sub(r"\\fldinst(?={)", r"\\fldinst ", text, flags=re.I)
            halves: str = rtf_to_text(text)  # type: ignore[no-untyped-call]
            return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if form == "html" or start.startswith(("<html", "<!doctype html")):
            return _Page().read(text)
    except (ValueError, LookupError, TypeError, AssertionError):
        return DAMAGED
    return text


class _Page(HTMLParser):
    """What a reader sees, with a line for each block: a negation must not run into the next."""

    def read(self, html: str) -> str:
        self._parts: list[str] = []
        self._open = dict.fromkeys((*_UNSEEN, "pre"), 0)
        self.feed(html)
        self.close()
        return "\n".join(filter(None, map(str.strip, "".join(self._parts).split("\n"))))

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._mark(tag, 1)

    def handle_endtag(self, tag: str) -> None:
        self._mark(tag, -1)

    def handle_data(self, data: str) -> None:
        if not any(self._open[tag] for tag in _UNSEEN):
            self._parts.append(data if self._open["pre"] else re.sub(r"\s+", " ", data))

    def _mark(self, tag: str, step: int) -> None:
        if tag in self._open:
            self._open[tag] = max(self._open[tag] + step, 0)
        self._parts.append("\n" if tag in _BLOCKS else " " if tag in ("td", "th", "dd") else "")
