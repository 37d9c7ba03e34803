"""mosec or LitServe around the bare classifier or around `scad.Guard`. Runs in the peers' venv.

Both take `scad serve`'s request, with one text. The settings come as JSON in $PEER, which worker
processes inherit.
"""

import json
import os
from collections.abc import Callable
from pathlib import Path

PEER = json.loads(os.environ["PEER"])


def load_model() -> Callable[[list[str]], list[dict]]:
    model = Path(PEER["model"])
    if model.is_dir():
        from scad import Guard

        guard = Guard.load(model, "cpu", PEER["threads"])
        return lambda texts: [verdict.as_dict() for verdict in guard.score(texts)]

    import numpy as np
    import onnxruntime
    from tokenizers import Tokenizer

    folder = model.parent
    labels = json.loads((folder / "config.json").read_text())["id2label"]
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_padding()
    tokenizer.enable_truncation(512)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = PEER["threads"]
    session = onnxruntime.InferenceSession(model, options)
    fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
    names = [argument.name for argument in session.get_inputs()]

    def classify(texts: list[str]) -> list[dict]:
        encodings = tokenizer.encode_batch(texts)
        feed = {name: np.array([getattr(one, fields[name]) for one in encodings]) for name in names}
        odds = np.exp(session.run(None, feed)[0])
        return [
            {"label": labels[str(row.argmax())], "confidence": float(row.max() / row.sum())}
            for row in odds
        ]

    return classify


def predict(model: Callable[[list[str]], list[dict]], requests: dict | list[dict]) -> object:
    """Both servers pass a bare request, not a list, when batching is off."""
    if isinstance(requests, dict):
        return model(requests["texts"])[0]
    return model([request["texts"][0] for request in requests])


if PEER["server"] == "mosec":
    import mosec

    class Worker(mosec.Worker):
        def __init__(self) -> None:
            super().__init__()
            self.model = load_model()

        def forward(self, data):
            return predict(self.model, data)

    def main() -> None:
        server = mosec.Server()
        server.append_worker(
            Worker,
            num=PEER["workers"],
            max_batch_size=PEER["batch"],
            max_wait_time=max(PEER["wait_ms"], 1),
            route="/v1/score",
        )
        server.run()

else:
    import litserve

    class Api(litserve.LitAPI):
        def setup(self, device) -> None:
            self.model = load_model()

        def predict(self, x):
            return predict(self.model, x)

    def main() -> None:
        api = Api(
            max_batch_size=PEER["batch"], batch_timeout=PEER["wait_ms"] / 1000, api_path="/v1/score"
        )
        server = litserve.LitServer(
            api, accelerator="cpu", workers_per_device=PEER["workers"], timeout=False
        )
        server.run(
            host="127.0.0.1",
            port=PEER["port"],
            num_api_servers=1,
            log_level="warning",
            generate_client_file=False,
        )


if __name__ == "__main__":
    main()
