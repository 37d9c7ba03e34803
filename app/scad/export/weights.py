"""The weights of a BERT, RoBERTa or DistilBERT classifier, in one shape for all three."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import torch

from scad.arrays import Floats, Ints


@dataclass(frozen=True)
class Affine:
    """x @ weight + bias for a dense layer, x * weight + bias for a layer norm."""

    weight: Floats
    bias: Floats


@dataclass(frozen=True)
class Channels:
    """What a dense layer reads on the user's texts."""

    mean: Floats
    reach: Floats  # each channel's largest distance from its mean
    covariance: Floats


@dataclass(frozen=True)
class Layer:
    query: Affine
    key: Affine
    value: Affine
    output: Affine
    attention_norm: Affine
    up: Affine
    down: Affine
    output_norm: Affine
    inputs: dict[str, Channels]  # for "query", "output", "up" and "down"


@dataclass(frozen=True)
class Encoder:
    words: Floats
    positions: Floats  # with the first segment's embedding added
    embedding_norm: Affine
    layers: tuple[Layer, ...]
    heads: int
    epsilon: float
    pooler: Affine
    pooler_activation: str
    classifier: Affine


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
# model type -> layers, a layer's parts, pooler, its activation, classifier
_LAYOUTS = {
    "bert": ("encoder.layer", _BERT_LAYER, "bert.pooler.dense", "Tanh", "classifier"),
    "roberta": ("encoder.layer", _BERT_LAYER, "classifier.dense", "Tanh", "classifier.out_proj"),
    "distilbert": ("transformer.layer", _DISTILBERT_LAYER, "pre_classifier", "Relu", "classifier"),
}


def is_supported(config: Any) -> bool:
    activation = getattr(config, "hidden_act", None) or getattr(config, "activation", None)
    return (
        config.model_type in _LAYOUTS
        and activation == "gelu"
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
    )


def read_encoder(model: Any, sample: Sequence[Ints]) -> Encoder:
    """`sample` holds token ids of texts on which the channels are measured."""
    kind = model.config.model_type
    stack, parts, pooler, activation, classifier = _LAYOUTS[kind]
    blocks = [
        {name: block.get_submodule(path) for name, path in parts.items()}
        for block in model.base_model.get_submodule(stack)
    ]
    measured = ("query", "output", "up", "down")
    channels = _measure(model, [block[name] for block in blocks for name in measured], sample)
    embeddings = model.base_model.embeddings
    positions = embeddings.position_embeddings.weight
    if kind != "distilbert":
        positions = positions + embeddings.token_type_embeddings.weight[0]
    return Encoder(
        words=embeddings.word_embeddings.weight.detach().numpy(),
        positions=positions.detach().numpy(),
        embedding_norm=_affine(embeddings.LayerNorm),
        layers=tuple(
            Layer(
                **{name: _affine(module) for name, module in block.items()},
                inputs={name: channels[block[name]] for name in measured},
            )
            for block in blocks
        ),
        heads=model.config.num_attention_heads,
        epsilon=embeddings.LayerNorm.eps,
        pooler=_affine(model.get_submodule(pooler)),
        pooler_activation=activation,
        classifier=_affine(model.get_submodule(classifier)),
    )


def _affine(module: Any) -> Affine:
    return Affine(module.weight.detach().numpy().T, module.bias.detach().numpy())


class _Moments:
    """A forward pre-hook that sums what a dense layer reads."""

    def __init__(self, width: int) -> None:
        self.count = 0
        self.total = torch.zeros(width)
        self.products = torch.zeros(width, width)
        self.low = torch.full((width,), torch.inf)
        self.high = torch.full((width,), -torch.inf)
        self.waiting: list[torch.Tensor] = []

    def __call__(self, module: Any, arguments: tuple[torch.Tensor]) -> None:
        self.waiting.append(arguments[0][0].clone())
        if sum(map(len, self.waiting)) >= 512:  # short texts make slow products
            self._absorb()

    def _absorb(self) -> None:
        rows = torch.cat(self.waiting)
        self.waiting.clear()
        self.count += len(rows)
        self.total += rows.sum(0)
        self.products.addmm_(rows.T, rows)
        self.low = torch.minimum(self.low, rows.amin(0))
        self.high = torch.maximum(self.high, rows.amax(0))

    def channels(self) -> Channels:
        if self.waiting:
            self._absorb()
        mean = self.total / self.count
        reach = torch.maximum(self.high - mean, mean - self.low) + 1e-3
        covariance = self.products / self.count - torch.outer(mean, mean)
        return Channels(mean.numpy(), reach.numpy(), covariance.numpy())


def _measure(model: Any, modules: list[Any], sample: Sequence[Ints]) -> dict[Any, Channels]:
    moments = {module: _Moments(module.in_features) for module in modules}
    with ExitStack() as hooks, torch.no_grad():
        for module, hook in moments.items():
            hooks.enter_context(module.register_forward_pre_hook(hook))
        for ids in sample:
            model(input_ids=torch.tensor(ids[None]))
    return {module: hook.channels() for module, hook in moments.items()}
