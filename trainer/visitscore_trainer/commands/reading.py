"""The table reader's options, from a command line."""

from collections.abc import Mapping

from pydantic import ValidationError

from visitscore_trainer.errors import DataError
from visitscore_trainer.read_options import ReadOptions


def read_options(given: Mapping[str, object]) -> ReadOptions:
    try:
        return ReadOptions.model_validate({k: v for k, v in given.items() if v is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        option = str(fault["loc"][0]).replace("_", "-")
        raise DataError(f"--{option}: {fault['msg'].removeprefix('Value error, ')}") from None
