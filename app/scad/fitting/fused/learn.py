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
from scad.detectors.confidence import margins
from scad.detectors.fused.detector import Fused
from scad.detectors.fused.reading import Reader
from scad.errors import InputError
from scad.fitting.fused import edits
from scad.fitting.fused.drills import Drill, attack_drills, honest_drills
from scad.fitting.fused.examples import edit_texts, word_examples
from scad.fitting.fused.fusion import Evidence, fit_fusion, gather_signals
from scad.fitting.fused.lexicon import study_words
from scad.fitting.fused.probe import train_probe
from scad.fitting.honest import FOLDS, REFERENCE, Honest, Learned
from scad.progress import bar

_SHORT_TOKENS = 48
# Shares of the token budget. Reading the honest texts has a budget of its own.
_PROBE_SHARE, _ATTACK_SHARE, _DRILL_SHARE, _WHOLE_SHARE = 0.45, 0.6, 0.08, 0.06
_LEAST_TEXTS = 100
_LEAST_ATTACKS = 20
_QUANTILES = 41


@dataclass(frozen=True)
class Lesson:
    """A reader for each fold and, last, for all; the drills and their signals."""

    readers: Sequence[Reader]
    drills: Sequence[Drill]
    evidence: Evidence

    def learned(self) -> Learned:
        *by_fold, final = (
            Fused(reader, *fit_fusion(self.evidence, self.evidence.folds != fold))
            for fold, reader in enumerate(self.readers)
        )
        attacks = {}
        for kind in dict.fromkeys(drill.kind for drill in self.drills if drill.flips):
            own = [drill for drill in self.drills if drill.flips and drill.kind == kind]
            attacks[kind] = [d.text for d in own], np.array([d.origin % FOLDS for d in own])
        return Learned(final, by_fold, attacks)


def study(honest: Honest, classifier: Classifier, budget_tokens: int, seed: int) -> Lesson:
    synonyms = default_synonyms()
    first_windows = np.searchsorted(honest.owners, np.arange(len(honest.texts)))
    words = study_words(honest.texts, honest.encoding.logits[first_windows], classifier, synonyms)
    lexicons = [words.lexicon(honest.folds != fold) for fold in range(FOLDS + 1)]
    tamperings = edits.tamperings(words, synonyms)

    # The probe learns on reference texts too, and no text may be read with its own counts.
    parts = np.arange(len(honest.texts)) % FOLDS
    without = [words.counted(parts != part) for part in range(FOLDS)]
    cut = _first_texts(chain(*repeat(honest.texts, 3)), classifier, _PROBE_SHARE * budget_tokens)
    classes = np.resize(honest.encoding.classes[first_windows], len(cut))
    changes = tamperings | {"strays": edits.stray_swaps(words)}
    edited = edit_texts(cut, classes, lexicons[-1], changes, seed)
    unseen = [without[part] for part in np.resize(parts, len(edited))]
    examples = word_examples(edited, unseen, classifier)
    example_folds = np.resize(honest.folds, len(edited))[examples.owners]

    traffic = honest.texts[: int(np.sum(honest.folds != REFERENCE))]
    short = _first_texts(traffic, classifier, _DRILL_SHARE * budget_tokens)
    attack_tokens = round(_ATTACK_SHARE * budget_tokens)
    attempts = attack_drills(short, classifier, lexicons[-1], tamperings, attack_tokens, seed)
    flipped = [drill for drill in attempts if drill.flips]
    if len(attempts) < _LEAST_ATTACKS:
        raise InputError("the traffic has too few words to learn attacks from; use --detector scad")
    # Where the classifier hardly ever gives way, the failed attempts show what tampering is like.
    drills = honest_drills(short, classifier, seed) + (
        flipped if len(flipped) >= _LEAST_ATTACKS else attempts
    )
    whole = _first_texts(
        traffic, classifier, _WHOLE_SHARE * budget_tokens, classifier.window_tokens
    )
    drills += [Drill(text, origin, "whole") for origin, text in enumerate(whole)]

    drill_folds = np.array([drill.origin % FOLDS for drill in drills])
    readers: list[Reader] = []
    signals: dict[str, Floats] = {}
    with bar(FOLDS + 1, "Learning", "fold") as progress:
        for fold, lexicon in enumerate(lexicons):
            probe = train_probe(examples, example_folds != fold, seed)
            readers.append(Reader(lexicon, probe, _usual_margins(honest, fold)))
            if texts := list(dict.fromkeys(d.text for d in drills if d.origin % FOLDS == fold)):
                rows = gather_signals(texts, classifier, readers[fold])
                signals.update(zip(texts, rows, strict=True))
            progress.update()
    kinds = np.array([drill.kind for drill in drills])
    evidence = Evidence(np.array([signals[drill.text] for drill in drills]), kinds, drill_folds)
    return Lesson(readers, drills, evidence)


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
