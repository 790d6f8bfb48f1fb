"""The ordinary models on BentoML."""

from typing import Any

import bentoml
import ordinary


@bentoml.service(workers=1, logging={"access": {"enabled": False}}, metrics={"enabled": False})
class Scores:
    def __init__(self) -> None:
        self.models = ordinary.load()

    @bentoml.api
    async def score(self, observations: dict[str, Any]) -> dict[str, Any]:
        return ordinary.score(self.models, [observations])[0]

    @bentoml.api(batchable=True, max_batch_size=16)
    async def batching(self, observations: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return ordinary.score(self.models, observations)
