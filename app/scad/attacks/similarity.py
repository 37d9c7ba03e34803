"""The sentence-similarity filter on word swaps."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from scad.arrays import Floats
from scad.attacks.search import Filter
from scad.text.edits import Edit, apply_edits

ENCODER = "Xenova/all-MiniLM-L6-v2"
_CONTEXT_CHARACTERS = 40  # either side of an edit: about TextFooler's window of 15 words

Embed = Callable[[str], Floats]


def load_encoder(name: str = ENCODER) -> Embed:
    """Text -> unit vector. One text a call, since int8 scales would tie a batch together."""
    tokenizer = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(128)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    graph = hf_hub_download(name, "onnx/model_quantized.onnx")
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    @lru_cache(maxsize=20_000)
    def embed(text: str) -> Floats:
        ids = np.array([tokenizer.encode(text.encode(errors="replace").decode()).ids])
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
        vector = session.run(None, feed)[0][0].mean(axis=0)
        return np.asarray(vector / np.linalg.norm(vector))

    return embed


def similar_sentences(embed: Embed, minimum: float) -> Filter:
    """Compares the words around the newest edit with the same stretch of the original."""

    def keeps_meaning(text: str, edits: Sequence[Edit]) -> bool:
        start = text.rfind(" ", 0, max(0, edits[-1].start - _CONTEXT_CHARACTERS)) + 1
        end = text.find(" ", edits[-1].end + _CONTEXT_CHARACTERS)
        before = text[start : end if end >= 0 else None]
        inside = [
            Edit(edit.start - start, edit.end - start, edit.replacement)
            for edit in edits
            if start <= edit.start and edit.end <= start + len(before)
        ]
        return float(embed(before) @ embed(apply_edits(before, inside))) >= minimum

    return keeps_meaning
