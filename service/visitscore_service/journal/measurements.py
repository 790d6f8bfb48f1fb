"""An instrument's results, as the bridge sends them and the journal keeps them."""

from datetime import datetime
from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct

MAX_ID_CHARACTERS = 256

Status: TypeAlias = Literal["preliminary", "final", "corrected", "unusable"]
Moment: TypeAlias = Annotated[datetime, Meta(tz=True)]


class Measurement(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    codes: Annotated[tuple[str, ...], Meta(max_length=16)]
    """The ways in which the instrument names the test."""
    value: str
    time: Moment
    """When the specimen was taken, or the nearest time that is known."""
    unit: str = ""
    status: Status = "final"
    issued: Moment | None = None
    specimen: str = ""

    def __post_init__(self) -> None:
        if not 1800 < self.time.year < 3000:
            raise ValueError("the time is not plausible")


class Delivery(Struct, forbid_unknown_fields=True):
    patient_id: Annotated[str, Meta(min_length=1, max_length=MAX_ID_CHARACTERS)]
    results: list[Measurement]
