"""Loads a Hugging Face classifier, and refuses one that cannot be guarded."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import transformers

from scad.classifier.spec import ModelSpec
from scad.errors import InputError

_USUAL_POSITIONS = 512
_MAX_PARAMETERS = 500_000_000  # an ONNX file holds 2 GiB


@dataclass(frozen=True)
class Checkpoint:
    model: Any
    tokenizer: Any
    spec: ModelSpec
    revision: str | None


def load_checkpoint(name: str, revision: str | None = None) -> Checkpoint:
    checkpoint, missing = _load(name, revision, _check_task, attn_implementation="eager")
    if missing:
        raise InputError(
            f"{name} has no trained classification head: its checkpoint lacks "
            f"{', '.join(missing[:4])}. Train one with `scad finetune`."
        )
    return checkpoint


def load_base(name: str, revision: str | None, labels: Sequence[str]) -> Checkpoint:
    """An encoder to train, with a new head if it has none for this many classes."""

    def relabel(_: str, config: Any) -> None:
        config.id2label = dict(enumerate(labels))
        config.label2id = {label: number for number, label in enumerate(labels)}
        config.problem_type = "single_label_classification"

    checkpoint, missing = _load(name, revision, relabel, ignore_mismatched_sizes=True)
    prefix = f"{checkpoint.model.base_model_prefix}."
    if lacking := [key for key in missing if key.startswith(prefix) and ".pooler." not in key]:
        raise InputError(f"{name} is not a whole encoder: it lacks {', '.join(lacking[:4])}")
    return checkpoint


def _load(
    name: str, revision: str | None, prepare: Callable[[str, Any], None], **settings: object
) -> tuple[Checkpoint, list[str]]:
    """Also names the weights that the files lack. `prepare` sees the configuration first."""
    transformers.logging.set_verbosity_error()
    options = {"revision": revision, "trust_remote_code": False}
    try:
        config = transformers.AutoConfig.from_pretrained(name, **options)
        prepare(name, config)
        if config.is_encoder_decoder or config.is_decoder:
            raise InputError(f"{name} has a decoder; only encoders such as BERT are guarded")
        model, loading = transformers.AutoModelForSequenceClassification.from_pretrained(
            name,
            config=config,
            output_loading_info=True,
            dtype=torch.float32,
            **options | settings,
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
    except InputError:
        raise
    except Exception as error:  # transformers, safetensors and the hub share no base class
        raise InputError(f"cannot load the model {name}: {error}") from error
    if not tokenizer.is_fast:
        raise InputError(f"{name} has no fast tokenizer (tokenizer.json), which serving needs")
    if model.num_parameters() > _MAX_PARAMETERS:
        raise InputError(f"{name} has more than {_MAX_PARAMETERS:,} parameters, the limit")
    revision = getattr(config, "_commit_hash", None) or revision
    checkpoint = Checkpoint(model.eval(), tokenizer, _describe(model, tokenizer), revision)
    return checkpoint, sorted(loading["missing_keys"])


def _check_task(name: str, config: Any) -> None:
    if config.problem_type == "multi_label_classification":
        raise InputError(
            f"{name} has a multi-label head; only single-label classifiers are guarded"
        )
    if config.problem_type == "regression" or config.num_labels < 2:
        raise InputError(f"{name} has a regression head; only single-label classifiers are guarded")
    heads = config.architectures or []
    if any(head.endswith(("TokenClassification", "MultipleChoice")) for head in heads):
        raise InputError(f"{name} is a {heads[0]}, with no trained classification head for texts")


def _describe(model: Any, tokenizer: Any) -> ModelSpec:
    config = model.config
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    # RoBERTa's kin count positions from the padding id on: 514 positions hold 512 tokens.
    padding_position = getattr(table, "padding_idx", None)
    positions = getattr(config, "max_position_embeddings", _USUAL_POSITIONS)
    positions -= 0 if padding_position is None else padding_position + 1
    return ModelSpec(
        labels=tuple(str(config.id2label[index]) for index in range(config.num_labels)),
        window_tokens=min(positions, tokenizer.model_max_length),
        padding_id=config.pad_token_id or 0,
        padding_position=padding_position,
        truncation_side=tokenizer.truncation_side,
    )
