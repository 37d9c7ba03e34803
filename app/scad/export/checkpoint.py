"""Loads a Hugging Face classifier, and refuses one that cannot be guarded.

Whatever the small files can show is refused before the weights are fetched.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer

from scad.classifier.spec import ModelSpec
from scad.errors import InputError
from scad.export.files import Files
from scad.export.settings import read_config
from scad.export.stock import exporter_for
from scad.export.tokenizer import load_tokenizer, serving_form

_MAX_PARAMETERS = 500_000_000  # an ONNX file holds 2 GiB
_MAX_WINDOW = 2048  # attention's memory grows with its square, except in ModernBERT's export
_UNSTATED = 10**6  # transformers writes 1e30 for a tokenizer with no limit
# Left over from pretraining or from the loss. No classifier reads these.
_UNUSED_WEIGHTS = re.compile(
    r"(^|\.)(pooler|cls|lm_head|decoder|vocab_\w+|\w*predictions|position_ids|position_embeddings"
    r"|\w*loss\w*|class_weights?|criterion)(\.|$)"
)


@dataclass(frozen=True)
class Checkpoint:
    """`tokenizer` is transformers' own, and `serving_tokenizer` what an artifact holds."""

    model: Any
    tokenizer: Any
    serving_tokenizer: Tokenizer
    spec: ModelSpec
    revision: str | None


def load_checkpoint(name: str, revision: str | None = None) -> Checkpoint:
    files = Files(name, revision)
    config = _configure(files)
    _check_task(name, config)
    checkpoint, loading = _load(files, config, attn_implementation="eager")
    if missing := sorted(loading["missing_keys"]):
        raise InputError(
            f"{name} has no trained classification head: its checkpoint lacks "
            f"{', '.join(missing[:4])}. Train one with `scad finetune`."
        )
    if misfits := loading["mismatched_keys"]:
        raise InputError(
            f"the weight {misfits[0]} of {name} has another shape than config.json gives it; "
            "correct `id2label` or the sizes there"
        )
    if unread := sorted(k for k in loading["unexpected_keys"] if not _UNUSED_WEIGHTS.search(k)):
        raise InputError(
            f"{name} has weights that {type(checkpoint.model).__name__} would ignore "
            f"({', '.join(unread[:3])}); if you serve it with that class, save it from that class"
        )
    if checkpoint.spec.window_tokens > _MAX_WINDOW and config.model_type != "modernbert":
        raise InputError(
            f"{name} reads {checkpoint.spec.window_tokens:,} tokens at once, and the limit is "
            f"{_MAX_WINDOW:,}; lower `model_max_length` in its tokenizer_config.json, for your "
            "own server too"
        )
    _embed_as_unknown(checkpoint)
    return checkpoint


def load_base(name: str, revision: str | None, labels: Sequence[str]) -> Checkpoint:
    """An encoder to train, with a new head if it has none for this many classes."""
    files = Files(name, revision)
    config = _configure(files)
    config.id2label = dict(enumerate(labels))
    config.label2id = {label: number for number, label in enumerate(labels)}
    config.problem_type = "single_label_classification"
    checkpoint, loading = _load(files, config)
    prefix, missing = f"{checkpoint.model.base_model_prefix}.", sorted(loading["missing_keys"])
    if lacking := [key for key in missing if key.startswith(prefix) and ".pooler." not in key]:
        raise InputError(f"{name} is not a whole encoder: it lacks {', '.join(lacking[:4])}")
    return checkpoint


def _configure(files: Files) -> Any:
    transformers.logging.set_verbosity_error()
    with files.explained("configuration"):
        config = read_config(files)
        exporter_for(config)
        with torch.device("meta"):
            empty = transformers.AutoModelForSequenceClassification.from_config(config)
    if empty.num_parameters() > _MAX_PARAMETERS:
        raise InputError(
            f"{files.name} has {empty.num_parameters():,} parameters, and the limit is "
            f"{_MAX_PARAMETERS:,}; use a smaller model"
        )
    return config


def _load(files: Files, config: Any, **settings: object) -> tuple[Checkpoint, dict[str, Any]]:
    """Also gives transformers' report of the weights that did not fit."""
    with files.explained("tokenizer"):
        tokenizer = load_tokenizer(files, config)
        serving = serving_form(files.name, tokenizer)
    _check_vocabulary(files.name, tokenizer, config)
    with files.explained("weights"):
        model, loading = transformers.AutoModelForSequenceClassification.from_pretrained(
            files.name,
            config=config,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
            dtype=torch.float32,
            **files.options | settings,
        )
    revision = getattr(config, "_commit_hash", None) or files.revision
    spec = _describe(model, tokenizer)
    return Checkpoint(model.eval(), tokenizer, serving, spec, revision), loading


def _check_task(name: str, config: Any) -> None:
    only = "only single-label classifiers are guarded, which `scad finetune` can train"
    if config.problem_type == "multi_label_classification":
        raise InputError(f"{name} has a multi-label head; {only}")
    if config.problem_type == "regression" or config.num_labels < 2:
        raise InputError(f"{name} has a regression head; {only}")
    if (function := getattr(config, "function_to_apply", "softmax")).lower() != "softmax":
        raise InputError(
            f"{name} sets `function_to_apply` to {function}, and the guard answers with a softmax; "
            "delete that setting from config.json if a softmax will do"
        )
    heads = config.architectures or []
    if any(head.endswith(("TokenClassification", "MultipleChoice")) for head in heads):
        raise InputError(
            f"{name} is a {heads[0]}, with no trained classification head for texts; "
            "train one with `scad finetune`"
        )
    if sorted(config.id2label) != list(range(config.num_labels)):
        raise InputError(
            f"`id2label` of {name} has the keys {sorted(config.id2label)[:10]}; "
            f"number the labels from 0 to {config.num_labels - 1} in config.json"
        )


def _check_vocabulary(name: str, tokenizer: Any, config: Any) -> None:
    # CamemBERT's tokenizer numbers a placeholder past the end of every CamemBERT's table.
    ids = [number for token, number in tokenizer.get_vocab().items() if "NOTUSED" not in token]
    if max(ids) >= config.vocab_size:
        raise InputError(
            f"the tokenizer of {name} has {max(ids) + 1:,} tokens and the model only "
            f"{config.vocab_size:,} embeddings; save the tokenizer that it was trained with, or "
            "call `resize_token_embeddings` and train again"
        )
    if not set(ids) - set(tokenizer.all_special_ids) or not tokenizer("")["input_ids"]:
        raise InputError(
            f"the tokenizer of {name} has no vocabulary, or puts no special token before a text; "
            "save the tokenizer that the model was trained with"
        )


def _embed_as_unknown(checkpoint: Checkpoint) -> None:
    """Gives the unknown token's embedding to the pieces that only the serving tokenizer numbers."""
    model, known = checkpoint.model, checkpoint.model.config.vocab_size
    if (needed := max(checkpoint.serving_tokenizer.get_vocab().values()) + 1) > known:
        model.resize_token_embeddings(needed, mean_resizing=False)
    if not checkpoint.tokenizer.is_fast:
        known = max(checkpoint.tokenizer.get_vocab().values()) + 1
    if needed > known:
        table = model.get_input_embeddings().weight.detach()
        table[known:] = table[checkpoint.tokenizer.unk_token_id].clone()


def _describe(model: Any, tokenizer: Any) -> ModelSpec:
    config, limit = model.config, int(tokenizer.model_max_length)
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    # RoBERTa's kin count positions from the padding id on: 514 positions hold 512 tokens.
    padding_position = getattr(table, "padding_idx", None)
    positions = config.max_position_embeddings
    positions -= 0 if padding_position is None else padding_position + 1
    if table is None and config.model_type in ("deberta", "deberta-v2", "modernbert"):
        # With relative positions, only its tokenizer cuts what the pipeline reads.
        positions = limit if limit < _UNSTATED else max(positions, _MAX_WINDOW)
    return ModelSpec(
        labels=tuple(str(config.id2label[index]) for index in range(config.num_labels)),
        window_tokens=min(positions, limit),
        padding_id=config.pad_token_id or 0,
        padding_position=padding_position,
        truncation_side=tokenizer.truncation_side,
    )
