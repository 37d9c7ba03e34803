"""Real encoders, briefly fine-tuned, through fit, serve and /predict, against their own pipeline.

python -m benchmarks.architectures --data DIR [MODEL ...]

Each step is cached. The tuning is too short for a good classifier, which leaves more texts near
the boundary than a real one would.
"""

import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import transformers

from benchmarks.script import common_flags, kept, print_table, read, write
from tests.servers import serve

MODELS = ("distilbert/distilroberta-base", "answerdotai/ModernBERT-base")
TRAINED_ON, TRAFFIC = 1200, 200
SENTENCES, REVIEWS, PAST_512_TOKENS = 980, 14, 5


def scad(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "scad", *map(str, arguments)], check=True)


def compared_texts(data: Path) -> list[str]:
    """Sentences, whole reviews, reviews past 512 tokens, and one text of about 2,000."""
    sentences = [row["text"] for row in read(data / "sst2/test.jsonl")]
    reviews = [row["text"] for row in read(data / "imdb/test.jsonl.gz")]
    long = [text for text in reviews if 2_600 < len(text) < 4_000]
    usual = [text for text in reviews if len(text) < 2_000]
    longest = next(text for text in reviews if len(text) > 5_000) + " " + long[-1]
    return [*sentences[:SENTENCES], *usual[:REVIEWS], *long[:PAST_512_TOKENS], longest]


def finetuned(name: str, data: Path, folder: Path) -> Path:
    if not (out := folder / "model").exists():
        rows = random.Random(0).sample(read(data / "sst2/train.jsonl"), TRAINED_ON)
        labelled = write(folder / "train.jsonl", rows)
        scad(
            *("finetune", "--model", name, "--data", labelled, "--out", out),
            *("--epochs", 1, "--batch-size", 16),
        )
    return out


def fitted(model: Path, data: Path, folder: Path) -> Path:
    if not (out := folder / "guard").exists():
        traffic = write(folder / "traffic.jsonl", read(data / "sst2/dev.jsonl")[: 2 * TRAFFIC])
        scad(
            *("fit", "--model", model, "--traffic", traffic, "--out", out, "--detector", "scad"),
            *("--false-alarm-rate", 0.1, "--max-tokens", 25 * TRAFFIC),
        )
    return out


def from_pipeline(model: Path, texts: list[str], folder: Path) -> list[list[dict]]:
    def classify():
        pipeline = transformers.pipeline("text-classification", str(model), device="cpu")
        by_length = sorted(texts[:SENTENCES], key=len)
        answers = pipeline(by_length, top_k=None, truncation=True, batch_size=16)
        found = dict(zip(by_length, answers, strict=True))
        long = pipeline(texts[SENTENCES:], top_k=None, truncation=True)
        return [*(found[text] for text in texts[:SENTENCES]), *long]

    return kept(folder / "pipeline.json", classify)


def from_server(artifact: Path, texts: list[str], folder: Path) -> dict:
    def ask():
        with serve(artifact, "--mode", "shadow") as server:
            requests = [texts[start : start + 20] for start in range(0, SENTENCES, 20)]
            requests += [[text] for text in texts[SENTENCES:]]
            replies = (server.predict(some).raise_for_status().json() for some in requests)
            answers = [answer for reply in replies for answer in reply]
            return {"answers": answers, "graph": server.client.get("/v1/info").json()["graph"]}

    return kept(folder / "served.json", ask)


def main() -> None:
    parser = common_flags(__doc__)
    parser.add_argument("models", nargs="*", default=MODELS)
    args = parser.parse_args()
    texts, rows = compared_texts(args.data), []
    for name in args.models:
        folder = args.cache / "architectures" / Path(name).name
        model = finetuned(name, args.data, folder)
        expected = from_pipeline(model, texts, folder)
        served = from_server(fitted(model, args.data, folder), texts, folder)
        pairs = list(zip(served["answers"], expected, strict=True))
        same = np.array([ours[0]["label"] == theirs[0]["label"] for ours, theirs in pairs])
        errors = [
            abs(theirs[0]["score"] - {a["label"]: a["score"] for a in ours}[theirs[0]["label"]])
            for ours, theirs in pairs
        ]
        long = same[SENTENCES:]
        agreeing = f"{same.sum()} of {len(same)}", f"{long.sum()} of {len(long)}"
        rows.append([name, served["graph"], *agreeing, f"{np.mean(errors):.1e}"])
    print_table(["Model", "Graph", "Labels that agree", "Long texts", "Probability error"], rows)


if __name__ == "__main__":
    main()
