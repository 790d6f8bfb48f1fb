"""The keys that every model's table in a study file shares."""

from pathlib import Path
from typing import Annotated, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from visitscore_contracts.document import Document
from visitscore_contracts.fields import FieldType, Span
from visitscore_contracts.values import Value, as_category


def _beside_study(path: Path, info: ValidationInfo) -> Path:
    folder: Path = info.context["folder"] if info.context else Path()
    return folder / path


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _category(value: Value) -> str:
    category = None if isinstance(value, list | dict) else as_category(value)
    if category is None:
        raise ValueError("must be one value, and not a blank")
    return category


StudyPath: TypeAlias = Annotated[Path, AfterValidator(_beside_study)]
Columns: TypeAlias = Annotated[tuple[str, ...], BeforeValidator(_listed)]
"""Column names or shell patterns. One alone needs no brackets."""
Category: TypeAlias = Annotated[str, BeforeValidator(_category)]
Categories: TypeAlias = Annotated[
    tuple[Category, ...], BeforeValidator(_listed), Field(min_length=1)
]


class DataSettings(Document):
    file: StudyPath = Field(description="The table of visits")
    patient: str | None = Field(None, description="Without it, each row is its own patient")
    visit: str | None = Field(None, description="The column that names each visit")
    time: str | None = Field(None, description="A date or a number that orders a patient's visits")
    where: dict[str, Categories] = Field({}, description="The rows to train on")


class FieldSettings(Document):
    label: str | None = Field(None, description="What to call it in front of a clinician")
    type: FieldType | None = Field(None, description="What the column is, where a guess would err")
    range: Span | None = Field(None, description="A number outside this counts as unknown")


class GateSettings(Document):
    min_patient_share: float = Field(
        0.5, ge=0, description="The fewest patients to train on, as a share of the champion's"
    )
    max_changed_by_new_inputs: float = Field(
        0.05,
        ge=0,
        le=1,
        description="The share of answers that may change without the inputs the champion lacks",
    )


class ModelSettings(Document):
    method: str
    data: DataSettings | None = Field(None, description="Replaces `[data]` for this model")
    applies_to: dict[str, Categories] = Field(
        {}, description="The visits that it may score, and the rows that it trains on"
    )
    gate: GateSettings = GateSettings()
