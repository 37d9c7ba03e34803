"""Reads the weights of the architectures whose layers are BERT's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import torch

from scad.arrays import Floats, Ints
from scad.export.channels import Channels, measure_channels
from scad.export.encoder import Affine, Encoder, Layer


@dataclass(frozen=True)
class _Layout:
    """Where the parts are. `layers` is a path in the base model, and `parts` in one layer."""

    layers: str
    parts: dict[str, str]
    pooler: str
    pooler_activation: Literal["Tanh", "Relu", "ms.Gelu"]
    classifier: str


_BERT_LAYER = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "output": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "up": "intermediate.dense",
    "down": "output.dense",
    "output_norm": "output.LayerNorm",
}
_MPNET_LAYER = _BERT_LAYER | {
    "query": "attention.attn.q",
    "key": "attention.attn.k",
    "value": "attention.attn.v",
    "output": "attention.attn.o",
    "attention_norm": "attention.LayerNorm",
}
_DISTILBERT_LAYER = {
    "query": "attention.q_lin",
    "key": "attention.k_lin",
    "value": "attention.v_lin",
    "output": "attention.out_lin",
    "attention_norm": "sa_layer_norm",
    "up": "ffn.lin1",
    "down": "ffn.lin2",
    "output_norm": "output_layer_norm",
}
_ROBERTA = _Layout("encoder.layer", _BERT_LAYER, "classifier.dense", "Tanh", "classifier.out_proj")
_LAYOUTS = {
    "bert": _Layout("encoder.layer", _BERT_LAYER, "bert.pooler.dense", "Tanh", "classifier"),
    "distilbert": _Layout(
        "transformer.layer", _DISTILBERT_LAYER, "pre_classifier", "Relu", "classifier"
    ),
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
    "camembert": _ROBERTA,
    "electra": replace(_ROBERTA, pooler_activation="ms.Gelu"),
    "mpnet": replace(_ROBERTA, parts=_MPNET_LAYER),
}
_ACTIVATIONS: dict[str, Literal["Gelu", "FastGelu"]] = {
    "gelu": "Gelu",
    "gelu_python": "Gelu",
    "gelu_new": "FastGelu",
    "gelu_fast": "FastGelu",
    "gelu_pytorch_tanh": "FastGelu",
}
_MEASURED = ("query", "output", "up", "down")


def difference_from_bert(config: Any) -> str | None:
    """Why `read_encoder` cannot read this model, or None if it can."""
    if config.model_type not in _LAYOUTS:
        return f"{config.model_type} layers are not BERT's"
    if (activation := _activation(config)) not in _ACTIVATIONS:
        return f"its activation is {activation}, not GELU"
    if (positions := getattr(config, "position_embedding_type", "absolute")) != "absolute":
        return f"its positions are {positions}, not absolute"
    if config.pruned_heads:
        return "some of its attention heads are pruned"
    return None


def read_encoder(model: Any) -> Encoder:
    layout, base = _LAYOUTS[model.config.model_type], model.base_model
    positions = base.embeddings.position_embeddings.weight
    if hasattr(base.embeddings, "token_type_embeddings"):
        positions = positions + base.embeddings.token_type_embeddings.weight[0]
    return Encoder(
        words=base.embeddings.word_embeddings.weight.detach().numpy(),
        positions=positions.detach().numpy(),
        embedding_norm=_affine(base.embeddings.LayerNorm),
        layers=tuple(
            Layer(**{name: _affine(module) for name, module in block.items()})
            for block in _blocks(model)
        ),
        heads=model.config.num_attention_heads,
        epsilon=base.embeddings.LayerNorm.eps,
        pooler=_affine(model.get_submodule(layout.pooler)),
        pooler_activation=layout.pooler_activation,
        classifier=_affine(model.get_submodule(layout.classifier)),
        activation=_ACTIVATIONS[_activation(model.config)],
        widening=_affine(base.embeddings_project) if hasattr(base, "embeddings_project") else None,
        attention_bias=_attention_bias(base.encoder, len(positions))
        if model.config.model_type == "mpnet"
        else None,
    )


def read_channels(model: Any, sample: Sequence[Ints]) -> list[dict[str, Channels]]:
    """For each layer, what its "query", "output", "up" and "down" parts read on the `sample`."""
    blocks = _blocks(model)
    found = measure_channels(model, [block[name] for block in blocks for name in _MEASURED], sample)
    return [{name: found[block[name]] for name in _MEASURED} for block in blocks]


def _blocks(model: Any) -> list[dict[str, Any]]:
    layout = _LAYOUTS[model.config.model_type]
    return [
        {name: block.get_submodule(path) for name, path in layout.parts.items()}
        for block in model.base_model.get_submodule(layout.layers)
    ]


def _activation(config: Any) -> str:
    return str(config.activation if config.model_type == "distilbert" else config.hidden_act)


def _affine(module: Any) -> Affine:
    return Affine(module.weight.detach().numpy().T, module.bias.detach().numpy())


def _attention_bias(stack: Any, window: int) -> Floats:
    buckets = stack.relative_position_bucket(torch.arange(1 - window, window))
    table: Floats = stack.relative_attention_bias(buckets).detach().numpy().T
    return table
