"""Loads a Hugging Face classifier, and refuses one that cannot be guarded."""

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
    transformers.logging.set_verbosity_error()
    options = {"revision": revision, "trust_remote_code": False}
    try:
        config = transformers.AutoConfig.from_pretrained(name, **options)
        _check_task(name, config)
        model, loading = transformers.AutoModelForSequenceClassification.from_pretrained(
            name,
            output_loading_info=True,
            dtype=torch.float32,
            attn_implementation="eager",
            **options,
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
    except InputError:
        raise
    except Exception as error:  # transformers, safetensors and the hub share no base class
        raise InputError(f"cannot load the model {name}: {error}") from error
    if missing := loading["missing_keys"]:
        raise InputError(
            f"{name} has no trained classification head: its checkpoint lacks "
            f"{', '.join(sorted(missing)[:4])}. Fine-tune it first."
        )
    if not tokenizer.is_fast:
        raise InputError(f"{name} has no fast tokenizer (tokenizer.json), which serving needs")
    if model.num_parameters() > _MAX_PARAMETERS:
        raise InputError(f"{name} has more than {_MAX_PARAMETERS:,} parameters, the limit")
    revision = getattr(config, "_commit_hash", None) or revision
    return Checkpoint(model.eval(), tokenizer, _describe(model, tokenizer), revision)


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
    if config.is_encoder_decoder or config.is_decoder:
        raise InputError(f"{name} has a decoder; only encoders such as BERT are guarded")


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
    )
