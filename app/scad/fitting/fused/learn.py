"""The default detector's fit, from top to bottom.

Each fold gets a lexicon, a probe and a fusion that have seen neither its texts nor their edits.
The fusion learns on traffic alone, since the classifier is too sure of texts it was trained on.
"""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, repeat

import numpy as np

from scad.arrays import Floats
from scad.attacks.synonyms import default_synonyms
from scad.attacks.words import WordCandidates
from scad.classifier.model import Classifier
from scad.detectors.confidence import margins
from scad.detectors.fused.detector import Fused
from scad.detectors.fused.lexicon import Lexicon
from scad.detectors.fused.suspicion import Inspector
from scad.errors import InputError
from scad.fitting.fused import tampering
from scad.fitting.fused.fusion import Evidence, fit_fusion, gather_signals
from scad.fitting.fused.lexicon import word_statistics
from scad.fitting.fused.probe import train_probe
from scad.fitting.fused.probe_examples import edit_texts, unit_examples
from scad.fitting.fused.tampering import MANGLED
from scad.fitting.fused.text_examples import (
    TextExample,
    attack_examples,
    garbled_examples,
    honest_examples,
    padded_examples,
)
from scad.fitting.honest import FOLDS, REFERENCE, Honest, Learned
from scad.progress import bar

_SHORT_TOKENS = 48
# Shares of the token budget. Reading the honest texts has a budget of its own.
_PROBE_SHARE, _ATTACK_SHARE, _SHORT_SHARE, _WHOLE_SHARE = 0.75, 0.3, 0.08, 0.06
_TOKENS_A_WORD, _ASKED_WORDS = 25, (6_000, 16_000)
_LEAST_TEXTS = 100
_LEAST_ATTACKS = 20
_QUANTILES = 41


@dataclass(frozen=True)
class Training:
    """An inspector for each fold and, last, for all; the examples and their signals."""

    inspectors: Sequence[Inspector]
    examples: Sequence[TextExample]
    evidence: Evidence

    def learned(self, rate: float) -> Learned:
        *by_fold, final = (
            Fused(inspector, *fit_fusion(self.evidence, self.evidence.folds != fold, rate))
            for fold, inspector in enumerate(self.inspectors)
        )
        attacks = {}
        for kind in dict.fromkeys(example.kind for example in self.examples if example.flips):
            own = [example for example in self.examples if example.flips and example.kind == kind]
            attacks[kind] = [e.text for e in own], np.array([e.origin % FOLDS for e in own])
        return Learned(final, by_fold, attacks)


def train(honest: Honest, classifier: Classifier, budget_tokens: int, seed: int) -> Training:
    synonyms = default_synonyms()
    first_windows = np.searchsorted(honest.owners, np.arange(len(honest.texts)))
    logits = honest.encoding.logits[first_windows]
    asked_words = int(np.clip(budget_tokens / _TOKENS_A_WORD, *_ASKED_WORDS))
    statistics = word_statistics(honest.texts, logits, classifier, synonyms, asked_words)
    lexicons = [statistics.lexicon(honest.folds != fold) for fold in range(FOLDS + 1)]
    tamperings = tampering.tamperings(statistics, synonyms)

    # The probe learns on reference texts too, and no text may be read with its own counts.
    parts = np.arange(len(honest.texts)) % FOLDS
    without = [statistics.counted(parts != part) for part in range(FOLDS)]
    cut = _first_texts(chain(*repeat(honest.texts, 3)), classifier, _PROBE_SHARE * budget_tokens)
    changes = tamperings | {"strays": tampering.stray_swaps(statistics), MANGLED: tampering.mangled}
    changes.pop(tampering.MIXED, None)  # the probe is told which kind each edit is
    classes = np.resize(logits.argmax(axis=1), len(cut))
    edited = edit_texts(cut, classes, lexicons[-1], changes, seed)
    units = unit_examples(edited, np.resize(parts, len(edited)), without, classifier)
    unit_folds = np.resize(honest.folds, len(edited))[units.owners]

    inspectors: list[Inspector] = []
    signals: dict[tuple[str, int], Floats] = {}
    # A probe trains on one core, so the classifier's work goes on beside it.
    with ThreadPoolExecutor(1) as trainer:
        probes = trainer.map(lambda f: train_probe(units, unit_folds != f, seed), range(FOLDS + 1))
        examples = _text_examples(honest, classifier, lexicons[-1], tamperings, budget_tokens, seed)
        keys = [(example.text, example.origin % FOLDS) for example in examples]
        with bar(FOLDS + 1, "Learning", "fold") as progress:
            for fold, (lexicon, probe) in enumerate(zip(lexicons, probes, strict=True)):
                inspectors.append(Inspector(lexicon, probe, _usual_margins(honest, fold)))
                if own := [key for key in dict.fromkeys(keys) if key[1] == fold]:
                    rows = gather_signals([text for text, _ in own], classifier, inspectors[fold])
                    signals.update(zip(own, rows, strict=True))
                progress.update()
    evidence = Evidence(
        np.array([signals[key] for key in keys]),
        np.array([example.taught_as for example in examples]),
        np.array([fold for _, fold in keys]),
    )
    return Training(inspectors, examples, evidence)


def _text_examples(
    honest: Honest,
    classifier: Classifier,
    lexicon: Lexicon,
    tamperings: Mapping[str, WordCandidates],
    budget_tokens: int,
    seed: int,
) -> list[TextExample]:
    traffic = honest.texts[: int(np.sum(honest.folds != REFERENCE))]
    short = _first_texts(traffic, classifier, _SHORT_SHARE * budget_tokens)
    attack_tokens = round(_ATTACK_SHARE * budget_tokens)
    attempts = attack_examples(short, classifier, lexicon, tamperings, attack_tokens, seed)
    if len(attempts) < _LEAST_ATTACKS:
        raise InputError("the traffic has too few words to learn attacks from; use --detector scad")
    flipped = [attempt for attempt in attempts if attempt.flips]
    # Where the classifier hardly ever gives way, the failed attempts show what tampering is like.
    attacks = flipped if len(flipped) >= _LEAST_ATTACKS else attempts
    whole = _first_texts(
        traffic, classifier, _WHOLE_SHARE * budget_tokens, classifier.window_tokens
    )
    return [
        *honest_examples(short, classifier, seed),
        *(TextExample(text, origin, "whole") for origin, text in enumerate(whole)),
        *attacks,
        *garbled_examples(short, seed),
        *padded_examples(short, attacks, classifier, seed),
    ]


def _usual_margins(honest: Honest, without: int) -> Floats:
    logits = honest.encoding.logits[~np.isin(honest.folds[honest.owners], (REFERENCE, without))]
    return np.quantile(margins(logits, logits.argmax(axis=1)), np.linspace(0, 1, _QUANTILES))


def _first_texts(
    texts: Iterable[str], classifier: Classifier, budget: float, longest: int = _SHORT_TOKENS
) -> list[str]:
    """As many as fit in the budget, each cut at a space to at most `longest` tokens."""
    taken: list[str] = []
    for text in texts:
        if budget <= 0 and len(taken) >= _LEAST_TEXTS:
            break
        window = classifier.split([text])[0][0]
        cut = window.offsets[longest, 0] if len(window.offsets) > longest else len(text)
        start = window.source[:cut]
        taken.append(start if cut == len(text) else start.rpartition(" ")[0] or start)
        budget -= min(len(window), longest)
    return taken
