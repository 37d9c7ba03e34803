"""Reads `config.json` as its owner's transformers does, or refuses it.

Optimum holds transformers at version 4, which keeps a setting that it does not know and computes
as if it were not there. So the settings of version 5 are translated, and any other is an error.
"""

import inspect
import re
from typing import Any

import transformers
from packaging.version import Version
from transformers.models.auto import modeling_auto

from scad.errors import InputError
from scad.export.files import Files

OTHER_MODEL = "use an architecture from docs/models.md, which `scad finetune` can train"

# What well-known checkpoints hand down to their descendants, and no version of transformers reads.
_INERT = re.compile(
    r"_.*|.*dropout.*|.*_token_ids?|summary_.*|pooler_(fc_size|num_.*|size_per_head|type)"
    r"|gradient_checkpointing|output_past|directionality|tie_weights_|use_cache|hidden_act"
    r"|layer_norm_eps|num_labels|torch_dtype|use_bfloat16|unsloth_.*|language|name"
    r"|gap_size|net_structure_type|num_memory_blocks|down_scale_factor|layers_to_keep"
)
_NEWER = ("rope_parameters", "layer_types")
_ROPE_THETAS = {"full_attention": "global_rope_theta", "sliding_attention": "local_rope_theta"}


def read_config(files: Files) -> Any:
    name = files.name
    if files.path("adapter_config.json"):
        raise InputError(
            f"{name} is a LoRA or other PEFT adapter; save `model.merge_and_unload()` and the "
            "tokenizer to a new folder, and fit that"
        )
    saved = files.settings("config.json", required=True)
    if "auto_map" in saved:
        raise InputError(
            f"{name} has code of its own (`auto_map` in config.json), which is never run; "
            "delete that setting if you serve it without `trust_remote_code`"
        )
    if saved.get("quantization_config"):
        raise InputError(f"{name} is quantized; give the checkpoint from before that step")
    if (kind := _model_type(saved)) not in transformers.CONFIG_MAPPING:
        raise InputError(f"{name} has the model type {kind}, which is too new; {OTHER_MODEL}")
    config = transformers.CONFIG_MAPPING[kind].from_pretrained(name, revision=files.revision)
    _require_encoder(name, config)
    if config.model_type == "modernbert":
        _translate_modernbert(name, config, saved)
    if ignored := _ignored(config, saved):
        raise _unsupported(name, ignored[0], "delete it from config.json if nothing reads it")
    return config


def _model_type(saved: dict[str, Any]) -> str:
    """Old checkpoints name only their class. AutoConfig would guess from the folder's name."""
    classes = modeling_auto.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES
    named = [kind for kind, name in classes.items() if name in (saved.get("architectures") or ())]
    if not (kinds := [saved["model_type"]] if "model_type" in saved else named):
        raise ValueError("config.json has no `model_type`; add it")
    return str(kinds[0])


def _require_encoder(name: str, config: Any) -> None:
    kind = config.model_type
    if (
        config.is_encoder_decoder
        or config.is_decoder
        or kind not in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES
        or kind not in modeling_auto.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES
    ):
        raise InputError(
            f"{name} ({kind}{', a decoder' if config.is_decoder else ''}) cannot be guarded, as "
            f"only encoders such as BERT can; {OTHER_MODEL}"
        )


def _translate_modernbert(name: str, config: Any, saved: dict[str, Any]) -> None:
    """Takes what it translates out of `saved`, and out of `config`, which may be saved again."""
    for kind, rope in (saved.pop("rope_parameters", None) or {}).items():
        if (
            kind not in _ROPE_THETAS
            or rope.get("rope_type", "default") != "default"
            or rope.keys() - {"rope_type", "rope_theta"}
        ):
            raise _unsupported(name, "rope_parameters", "use a checkpoint with unscaled positions")
        if "rope_theta" in rope:
            setattr(config, _ROPE_THETAS[kind], rope["rope_theta"])
    if kinds := saved.pop("layer_types", None):
        full = [depth for depth, kind in enumerate(kinds) if kind == "full_attention"]
        config.global_attn_every_n_layers = every = full[1] if len(full) > 1 else len(kinds)
        if full != list(range(0, len(kinds), every)):
            raise _unsupported(name, "layer_types", "use one whose global layers are evenly spaced")
    for key in _NEWER:
        vars(config).pop(key, None)


def _ignored(config: Any, saved: dict[str, Any]) -> list[str]:
    """If an older version saved the file, its owner ignores whatever we do."""
    newer = Version(saved.get("transformers_version") or "0").major > _major_version()
    known = type(config)().to_dict().keys() | config.attribute_map.keys()
    model = transformers.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING[type(config)]
    source = inspect.getsource(inspect.getmodule(model) or model)
    read = set(re.findall(r'config(?:\.|, ")(\w+)', source))
    return [
        key
        for key, value in saved.items()
        if (newer or key in _NEWER)
        and not (value is None or key in known | read or _INERT.fullmatch(key))
        and (key, value) != ("position_embedding_type", "absolute")
    ]


def _major_version() -> int:
    return Version(transformers.__version__).major


def _unsupported(name: str, key: str, remedy: str) -> InputError:
    return InputError(
        f"{name} sets `{key}` in a way that transformers {_major_version()}, which Optimum needs, "
        f"would ignore, so the guard could give other answers than your server; {remedy}"
    )
