"""What serving must know of a classifier besides its files."""

from dataclasses import dataclass
from typing import Literal

Graph = Literal["int8", "fp32", "fp16"]
Device = Literal["cpu", "cuda"]

TOKENIZER_FILE = "tokenizer.json"
EMBEDDINGS_FILE = "int8-embeddings.npy"


def graph_file(graph: Graph) -> str:
    return f"{graph}.onnx"


@dataclass(frozen=True)
class ModelSpec:
    labels: tuple[str, ...]
    window_tokens: int
    padding_id: int
    padding_position: int | None  # RoBERTa gives its padding token this position, and counts on
    truncation_side: Literal["left", "right"] = "right"  # what a long text loses for its label
