"""Saves the ordinary models for `mlflow models serve`."""

import shutil
from typing import Any

import mlflow.pyfunc
import ordinary


class Scores(mlflow.pyfunc.PythonModel):
    def __init__(self) -> None:
        self.models = ordinary.load()

    def predict(self, context: Any, model_input, params=None):  # MLflow would enforce a type hint.
        row = {name: value.item() for name, value in model_input.items()}
        return ordinary.score(self.models, [row])


shutil.rmtree("model", ignore_errors=True)
mlflow.pyfunc.save_model("model", python_model=Scores(), pip_requirements=[])
