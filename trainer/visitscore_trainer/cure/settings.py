"""The `[cure]` table of a study file."""

from typing import Literal

from pydantic import Field, PositiveInt

from visitscore_trainer.evaluation.settings import BinaryGateSettings
from visitscore_trainer.settings import Categories, Columns, ModelSettings


class CureSettings(ModelSettings):
    method: Literal["nb", "inb", "ainb"] = Field(
        "inb", description="Plain naive Bayes; weighted and calibrated; that with expert knowledge"
    )
    outcome: str = Field(description="The outcome's column. Rows where it is blank are left out")
    cured: Categories = Field(description="The value, or values, that mean cured")
    not_cured: Categories | None = Field(
        None, description="The values that mean not cured, if any other is to count as blank"
    )
    outcome_name: str | None = Field(
        None, description="Shown wherever the probability is; default: the column's name"
    )
    horizon: str = Field("unstated", description='When the outcome is judged, such as "6 months"')
    attributes: Columns = Field(
        min_length=1, description="The columns to predict from: only what is known at the visit"
    )
    exclude: Columns = Field((), description="Columns to take out of `attributes`")
    vouch_for: Columns = Field(
        (),
        description="Attributes that are known at the visit, though they all but fix the outcome",
    )
    max_attributes: PositiveInt = Field(
        500, description="Keeps only so many of the most telling attributes, chosen in each fold"
    )
    min_present: float = Field(
        0.5, ge=0, le=1, description="The share of the model's weight that a visit must hold"
    )
    max_drivers: PositiveInt = Field(5, description="The most drivers that an answer lists")
    gate: BinaryGateSettings = BinaryGateSettings()
