"""A package as an MLflow model, so that `mlflow.pyfunc.load_model` can score a data frame."""

import os
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow.pyfunc
import pandas as pd
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, ColSpec, Schema

from visitscore_contracts.flat import flat_schema, flatten
from visitscore_contracts.package import Package
from visitscore_contracts.probes import load_model, probe_visits
from visitscore_contracts.registry import PACKAGE_PATH
from visitscore_contracts.scorer import Scorer
from visitscore_contracts.visit import Visit

_OUTPUT_TYPES = {str: "string", int: "long", float: "double"}


# Or MLflow would add the lock file of whatever project the working directory belongs to.
os.environ.setdefault("MLFLOW_UV_AUTO_DETECT", "false")


def save_pyfunc(package: Package, folder: Path) -> None:
    # Any type, since the scorer reads 67, 67.0 and "67" alike, and MLflow would refuse two of them.
    inputs = [ColSpec(AnyType(), field.name, required=False) for field in package.manifest.inputs]
    outputs = [
        ColSpec(_OUTPUT_TYPES[cell], name, required=False)
        for name, cell in flat_schema([package.manifest.kind]).items()
    ]
    made_up = max((probe.observations for probe in probe_visits(package)), key=len)
    with TemporaryDirectory(prefix="visitscore-") as scratch:
        data = Path(scratch, Path(PACKAGE_PATH).name)
        package.write(data)
        mlflow.pyfunc.save_model(
            folder,
            loader_module=__name__,
            data_path=data,
            signature=ModelSignature(Schema([*inputs]), Schema([*outputs])),
            input_example=pd.DataFrame([made_up]),
            pip_requirements=[f"visitscore[trainer]>={version('visitscore')}"],
        )


class PackageModel:
    def __init__(self, package: Package) -> None:
        # A model's files are stored before the registry numbers them.
        self._scorer = Scorer([load_model(package, package.digest[:12])])

    def predict(self, frame: pd.DataFrame, params: object = None) -> pd.DataFrame:
        """One row of flat results for each row of `frame`."""
        rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
        outcomes = self._scorer.score([Visit(observations=row) for row in rows])
        return pd.DataFrame(flatten(outcomes, self._scorer.models), index=frame.index)


def _load_pyfunc(path: str) -> PackageModel:
    """MLflow calls this by name. Stored versions name this module, so neither can be renamed."""
    return PackageModel(Package.read(Path(path)))
