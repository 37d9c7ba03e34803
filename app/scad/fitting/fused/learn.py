"""The default detector's fit, from top to bottom.

Each fold gets a lexicon, a probe and a fusion that have seen neither its texts nor their edits.
The fusion learns on traffic alone, since the classifier is too sure of texts it was trained on.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, repeat

import numpy as np

from scad.arrays import Floats
from scad.attacks.synonyms import default_synonyms
from scad.classifier.model import Classifier
from scad.detectors.fused.detector import Fused
from scad.detectors.fused.learned import Probe
from scad.detectors.fused.lexicon import Lexicon
from scad.errors import InputError
from scad.fitting.fused import edits
from scad.fitting.fused.drills import Drill, attack_drills, honest_drills
from scad.fitting.fused.fusion import Evidence, fit_fusion, gather_signals
from scad.fitting.fused.lexicon import study_words
from scad.fitting.fused.probe import train_probe, word_examples
from scad.fitting.honest import FOLDS, REFERENCE, Geometry, Honest, Learned
from scad.progress import bar

_SHORT_TOKENS = 48
# Shares of the token budget, all of which the attacks get besides.
_PROBE_SHARE, _DRILL_SHARE, _GATE_SHARE = 0.3, 0.08, 0.06
_LEAST_TEXTS = 100
_LEAST_ATTACKS = 20


@dataclass(frozen=True)
class Lesson:
    """A lexicon and a probe for each fold and, last, for all; the drills and their signals."""

    lexicons: Sequence[Lexicon]
    probes: Sequence[Probe]
    drills: Sequence[Drill]
    evidence: Evidence

    def learned(self) -> Learned:
        *by_fold, final = (
            Fused(lexicon, probe, *fit_fusion(self.evidence, self.evidence.folds != fold))
            for fold, (lexicon, probe) in enumerate(zip(self.lexicons, self.probes, strict=True))
        )
        attacks = {}
        for kind in dict.fromkeys(drill.kind for drill in self.drills if drill.flips):
            own = [drill for drill in self.drills if drill.flips and drill.kind == kind]
            attacks[kind] = [d.text for d in own], np.array([d.origin % FOLDS for d in own])
        return Learned(final, by_fold, attacks)


def study(
    honest: Honest,
    geometry: Geometry,
    classifier: Classifier,
    budget_tokens: int,
    seed: int,
) -> Lesson:
    synonyms = default_synonyms()
    first_windows = np.searchsorted(honest.owners, np.arange(len(honest.texts)))
    words = study_words(honest.texts, honest.encoding.logits[first_windows], classifier, synonyms)
    # Reference texts take part in the folds here, so that no text is read with its own counts.
    folds = np.arange(len(honest.texts)) % FOLDS
    lexicons = [words.lexicon(folds != fold) for fold in range(FOLDS + 1)]
    tamperings = edits.tamperings(words, synonyms)

    edited = _first_texts(chain(*repeat(honest.texts, 3)), classifier, _PROBE_SHARE * budget_tokens)
    examples = word_examples(
        edited, np.resize(folds, len(edited)), lexicons, classifier, tamperings, seed
    )
    traffic = honest.texts[: int(np.sum(honest.folds != REFERENCE))]
    short = _first_texts(traffic, classifier, _DRILL_SHARE * budget_tokens)
    attempts = attack_drills(short, classifier, lexicons[-1], tamperings, budget_tokens, seed)
    flipped = [drill for drill in attempts if drill.flips]
    if len(attempts) < _LEAST_ATTACKS:
        raise InputError("the traffic has too few words to learn attacks from; use --detector scad")
    # Where the classifier hardly ever gives way, the failed attempts show what tampering is like.
    drills = honest_drills(short, classifier, seed) + (
        flipped if len(flipped) >= _LEAST_ATTACKS else attempts
    )
    whole = _first_texts(traffic, classifier, _GATE_SHARE * budget_tokens, classifier.window_tokens)
    drills += [Drill(text, origin, "whole") for origin, text in enumerate(whole)]

    drill_folds = np.array([drill.origin % FOLDS for drill in drills])
    probes: list[Probe] = []
    signals: dict[str, Floats] = {}
    with bar(FOLDS + 1, "Learning", "fold") as progress:
        for fold in range(FOLDS + 1):
            probes.append(train_probe(examples, examples.folds != fold, seed))
            if texts := list(dict.fromkeys(d.text for d in drills if d.origin % FOLDS == fold)):
                rows = gather_signals(
                    texts, classifier, geometry.by_fold[fold], lexicons[fold], probes[fold]
                )
                signals.update(zip(texts, rows, strict=True))
            progress.update()
    kinds = np.array([drill.kind for drill in drills])
    evidence = Evidence(np.array([signals[drill.text] for drill in drills]), kinds, drill_folds)
    return Lesson(lexicons, probes, drills, evidence)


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
