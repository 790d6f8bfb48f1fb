"""The ordinary models on KServe's model server."""

import sys
from typing import Any

import kserve
import ordinary
import uvicorn


class Scores(kserve.Model):
    def __init__(self) -> None:
        super().__init__("scores")
        self.models = ordinary.load()
        self.ready = True

    async def predict(self, payload: dict[str, Any], headers: Any = None) -> dict[str, Any]:
        return {"predictions": ordinary.score(self.models, payload["instances"])}


class OnLoopback(uvicorn.Config):
    """KServe has no setting for its address, and would listen on every interface."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        quiet = {"host": "127.0.0.1", "access_log": False}
        super().__init__(*arguments, **options | quiet)


if __name__ == "__main__":
    uvicorn.Config = OnLoopback
    port = int(sys.argv[1])
    kserve.ModelServer(
        http_port=port, workers=1, enable_grpc=False, enable_latency_logging=False
    ).start([Scores()])
