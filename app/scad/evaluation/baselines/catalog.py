"""Builds a baseline by name. PyTorch is imported only for those that need it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from scad.arrays import Floats
from scad.attacks.synonyms import Synonyms, default_synonyms
from scad.classifier.model import Encoding
from scad.detectors.base import FeatureDetector
from scad.detectors.confidence import Confidence
from scad.errors import InputError
from scad.evaluation.attack_files import Attack
from scad.evaluation.baselines.fgws import Fgws
from scad.evaluation.baselines.wdr import Wdr
from scad.fitting.densities import DENSITIES
from scad.guard import Guard

if TYPE_CHECKING:
    from scad.evaluation.baselines.torch_classifier import TorchClassifier


@dataclass
class Baselines:
    """`honest` and `attacks` are what WDR, ADDMU and UAPAD learn from; each takes a sample."""

    guard: Guard
    seed: int = 0
    honest: Sequence[str] = ()
    attacks: Sequence[Attack] = ()
    synonyms: Synonyms | None = None
    checkpoint_name: str | None = None
    training_texts: int = 400
    addmu_references: int = 100
    _densities: dict[str, FeatureDetector] = field(default_factory=dict, init=False)

    @cached_property
    def trained_on(self) -> set[str]:
        return {*self.honest, *(attack.original or attack.text for attack in self.attacks)}

    def one_pass(self, name: str) -> Callable[[Encoding], Floats]:
        """Raw scores, as published: not normalised by class and length, as a served one's are."""
        place = self.guard.artifact.subspaces.place
        match name:
            case "scad":
                return lambda encoding: place(encoding.features).residual
            case "scad-likelihood":
                return lambda encoding: -place(encoding.features).log_likelihood
            case "confidence":
                return Confidence().score
        if name not in self._densities:
            self._densities[name] = DENSITIES[name](self.guard.artifact.samples(), self.seed)
        return self._densities[name].score

    def many_passes(self, name: str) -> Callable[[Sequence[str]], Floats]:
        logits = self.guard.classifier.logits
        if name == "fgws":
            return Fgws(logits, self.synonyms or default_synonyms())

        from scad.evaluation.baselines.addmu import Addmu
        from scad.evaluation.baselines.uapad import Uapad

        honest = self._sample(self.honest, f"{name} has no honest text to learn from")
        if name == "addmu":
            return Addmu(logits, self.checkpoint, honest[: self.addmu_references], self.seed)
        if name == "uapad":
            return Uapad(self.checkpoint, honest, self.seed)
        attacks = self._sample(
            self._flips(), "wdr has no attack to learn from that flips this model"
        )
        return Wdr(logits, self.checkpoint.tokenizer.unk_token, honest, attacks, self.seed)

    def _flips(self) -> list[str]:
        logits = self.guard.classifier.logits
        after = logits([attack.text for attack in self.attacks]).argmax(axis=1)
        before = logits([attack.original or "" for attack in self.attacks]).argmax(axis=1)
        return [
            attack.text
            for attack, old, new in zip(self.attacks, before, after, strict=True)
            if new != (old if attack.label is None else attack.label)
        ]

    def _sample(self, texts: Sequence[str], if_empty: str) -> list[str]:
        if not texts:
            raise InputError(if_empty)
        order = np.random.default_rng(self.seed).permutation(len(texts))
        return [texts[row] for row in order[: self.training_texts]]

    @cached_property
    def checkpoint(self) -> "TorchClassifier":
        import torch

        from scad.evaluation.baselines.torch_classifier import TorchClassifier

        manifest, classifier = self.guard.artifact.manifest, self.guard.classifier
        torch.set_num_threads(classifier.threads)
        source = (
            (self.checkpoint_name, None)
            if self.checkpoint_name
            else (manifest.model, manifest.revision)
        )
        # The graph may run on CUDA beside a build of PyTorch that has none.
        device = classifier.device if torch.cuda.is_available() else "cpu"
        return TorchClassifier(*source, classifier.window_tokens, device)
