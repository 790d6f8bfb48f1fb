"""The ordinary models on MLServer. Run as a script, it writes MLServer's settings."""

import json
import sys
from pathlib import Path

import ordinary
from mlserver import MLModel
from mlserver.types import InferenceRequest, InferenceResponse, ResponseOutput


class Scores(MLModel):
    async def load(self) -> bool:
        self.models = ordinary.load()
        return True

    async def predict(self, payload: InferenceRequest) -> InferenceResponse:
        scores = ordinary.score(self.models, list(map(json.loads, payload.inputs[0].data)))
        data = list(map(json.dumps, scores))
        output = ResponseOutput(name="scores", shape=[len(data)], datatype="BYTES", data=data)
        return InferenceResponse(model_name=self.name, outputs=[output])


if __name__ == "__main__":
    # Inference in the server's own process is MLServer's quickest way on one core.
    server = {"host": "127.0.0.1", "parallel_workers": 0, "debug": False, "metrics_endpoint": None}
    Path("settings.json").write_text(json.dumps(server))
    model = {"name": "scores", "implementation": "on_mlserver.Scores"}
    batching = {"max_batch_size": 16, "max_batch_time": 0.002} if "batching" in sys.argv else {}
    Path("model-settings.json").write_text(json.dumps(model | batching))
