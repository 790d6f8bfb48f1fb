"""A package as an MLflow model, so that `mlflow.pyfunc.load_model` can score a data frame."""

from pathlib import Path

from visitscore_contracts.package import Package
from visitscore_contracts.registry import PACKAGE_PATH


def save_pyfunc(package: Package, folder: Path) -> None:
    package.write(folder / PACKAGE_PATH)
