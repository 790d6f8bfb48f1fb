"""The ordinary models behind FastAPI."""

from typing import Any

import ordinary
from fastapi import FastAPI
from pydantic import BaseModel

app = FastAPI()
models = ordinary.load()


class Visit(BaseModel):
    observations: dict[str, Any]


@app.post("/score")
async def score(visit: Visit) -> dict[str, Any]:
    return ordinary.score(models, [visit.observations])[0]
