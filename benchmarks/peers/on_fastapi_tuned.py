"""The ordinary models tuned by hand: FastAPI, onnxruntime, and no scikit-learn at run time.

Run as a script, it converts the models.
"""

import json
import re
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import ordinary
from fastapi import FastAPI
from pydantic import BaseModel

WORD = re.compile(r"\w\w+")

app = FastAPI()


class Visit(BaseModel):
    observations: dict[str, Any]


@cache
def loaded() -> tuple[dict[str, Any], dict[str, Any], np.ndarray]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    kinds = ("cluster", "severity", "cure")
    sessions = {kind: onnxruntime.InferenceSession(f"{kind}.onnx", options) for kind in kinds}
    tables = json.loads(Path("tables.json").read_text())
    return sessions, tables, np.array(tables["idf"], np.float32)


@app.post("/score")
async def score(visit: Visit) -> dict[str, Any]:
    (sessions, tables, idf), row = loaded(), visit.observations
    counts = Counter(map(tables["words"].get, WORD.findall(row["note"].lower())))
    counts.pop(None, None)
    words = np.zeros((1, len(idf)), np.float32)
    words[0, list(counts)] = list(counts.values())
    words *= idf
    words /= np.linalg.norm(words)
    attributes = np.zeros((1, len(tables["attributes"])), np.float32)
    for name, value in ordinary.attributes_of(row).items():
        key, number = (f"{name}={value}", 1) if isinstance(value, str) else (name, value)
        if key in tables["attributes"]:
            attributes[0, tables["attributes"][key]] = number
    items = ordinary.items_of([row]).astype(np.float32)
    closeness = np.exp(-20 * sessions["cluster"].run(None, {"X": words})[1][0])
    return {
        "cluster": (closeness / closeness.sum()).tolist(),
        "severity": int(sessions["severity"].run(None, {"X": items})[0][0]) + 1,
        "cure": float(sessions["cure"].run(None, {"X": attributes})[1][0, 1]),
    }


def convert() -> None:
    from skl2onnx import to_onnx

    models = ordinary.load()
    words, attributes = models["cluster"][0], models["cure"][0]
    last = {
        "cluster": models["cluster"][1],
        "severity": models["severity"],
        "cure": models["cure"][1],
    }
    for kind, model in last.items():
        example = np.zeros((1, model.n_features_in_), np.float32)
        graph = to_onnx(model, example, options={"zipmap": False} if kind == "cure" else None)
        Path(f"{kind}.onnx").write_bytes(graph.SerializeToString())
    tables = {
        "words": {word: int(place) for word, place in words.vocabulary_.items()},
        "idf": words.idf_.tolist(),
        "attributes": attributes.vocabulary_,
    }
    Path("tables.json").write_text(json.dumps(tables))


if __name__ == "__main__":
    convert()
