"""Compares the export with what the checkpoint's owner serves: the transformers pipeline."""

from collections.abc import Sequence

import numpy as np
import transformers

from scad.classifier.model import Classifier
from scad.errors import InputError
from scad.export.checkpoint import Checkpoint
from scad.export.settings import OTHER_MODEL

_TOKENIZED_TEXTS, _CLASSIFIED_TEXTS = 300, 6
_CLASSIFIED_CHARACTERS = 300
_TOLERANCE = 2e-3
# What tokenizers differ on: case, accents, white space, scripts, emoji, links and special tokens.
_PROBES = (
    "Naïve CAFÉ,  isn't it?\n\nNo.\tReally\u00a0not\r\n",
    " leading and trailing ",
    "好吃 вкусно 😀👍🏽 ｆｕｌｌ ﬁne a\u200bb \u202ec",
    "@someone see https://example.com/a?b=1 #tag &amp; 1,000.5 <br />",
)


def check_tokens(checkpoint: Checkpoint, exported: Classifier, texts: Sequence[str]) -> None:
    """The label comes from the very tokens that the owner's tokenizer gives, cut as it cuts."""
    tokenizer, window = checkpoint.tokenizer, checkpoint.spec.window_tokens
    special = "a " + " b ".join(tokenizer.all_special_tokens) + " c"
    too_long = " ".join(["first", *["a"] * window, "last"])
    tried = [*_PROBES, special, too_long, *texts[:_TOKENIZED_TEXTS]]
    known = max(tokenizer.get_vocab().values()) + 1
    for first, *_ in exported.split(tried):
        expected = tokenizer(first.source, truncation=True, max_length=window)["input_ids"]
        if np.where(first.ids < known, first.ids, tokenizer.unk_token_id).tolist() != expected:
            raise InputError(
                f"this model's {type(tokenizer).__name__} reads {first.source[:60]!r} differently "
                "from its tokenizer.json, which is what serves; save a tokenizer that does all its "
                "work in that file"
            )


def check_outputs(checkpoint: Checkpoint, exported: Classifier, texts: Sequence[str]) -> None:
    kind = checkpoint.model.config.model_type
    tried = [text[:_CLASSIFIED_CHARACTERS] for text in texts[:_CLASSIFIED_TEXTS]]
    # Longer than the tracer's example, and than any local attention's reach.
    tried += ["a good day", "a bad day", " ".join(" ".join(texts[:200]).split()[:200])[:1500]]
    found = exported.encode(tried)
    pipeline = transformers.TextClassificationPipeline(
        model=checkpoint.model, tokenizer=checkpoint.tokenizer, device="cpu"
    )
    answers = pipeline(
        [windows[0].source for windows in exported.split(tried)],
        top_k=None,
        truncation=True,
        max_length=checkpoint.spec.window_tokens,
    )
    theirs = [sorted((str(each["label"]), each["score"]) for each in answer) for answer in answers]
    ours = [sorted(zip(exported.labels, row, strict=True)) for row in found.probabilities]
    expected, given = ([score for row in rows for _, score in row] for rows in (theirs, ours))
    if not np.allclose(given, expected, rtol=0, atol=_TOLERANCE):
        raise InputError(
            f"the ONNX export of this {kind} model does not give the probabilities of its "
            f"transformers pipeline; {OTHER_MODEL}"
        )
    if np.allclose(found.features[-3], found.features[-2], atol=1e-6):
        raise InputError(f"this {kind} model's first token ignores the text; it is not an encoder")
