"""What the experts learn from: cheap attacks on honest texts, and honest look-alikes of them."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np

from scad.attacks.words import WordCandidates, make_edits
from scad.classifier.model import Classifier
from scad.detectors.confidence import margins
from scad.detectors.fused.lexicon import Lexicon
from scad.fitting.fused import noise
from scad.fitting.fused.tampering import GARBLED, MISSPELLINGS, SWAPS, garbled, support_of
from scad.fitting.honest import FOLDS
from scad.progress import bar
from scad.text.edits import Edit, apply_edits

PADDED, LONG, FEW_SWAPS = "padded", "long", "few swaps"
_FEW = 2
_WORDS_TRIED = 6
_AIM = 2.0
# The margin at which an attacker stops. Some go past the boundary, or worked on another model.
_GOALS = (0.0, -2.2, -4.6)
_ROUND = 32
_NOISE = {
    "typo": (noise.with_typo, 2),
    "extra": (noise.with_extras, 4),
    "style": (noise.with_style, 4),
    "foreign": (noise.foreign, 8),
}
_PADDED_TEXTS, _PADDING_TEXTS = 80, 2
_GARBLED_TEXTS = 60
_FILLER = "the a of it and then so well this that thing day here one is was . , the lorem ipsum"


@dataclass(frozen=True)
class TextExample:
    """A text made from the honest text number `origin`. `kind` says how."""

    text: str
    origin: int
    kind: str
    flips: bool = False
    edits: int = 0

    @property
    def taught_as(self) -> str:
        """A few swaps leave other signs than many, so they teach an expert of their own."""
        return FEW_SWAPS if self.kind in SWAPS and self.edits <= _FEW else self.kind


def honest_examples(texts: Sequence[str], classifier: Classifier, seed: int) -> list[TextExample]:
    """Each text as it is, and some with noise that leaves the label alone."""
    rng = random.Random(seed)
    noisy = [
        TextExample(change(texts[origin], rng), origin, kind)
        for first, (kind, (change, step)) in enumerate(_NOISE.items())
        for origin in range(first, len(texts), step)
    ]
    before = classifier.encode(texts).classes
    after = classifier.encode([example.text for example in noisy]).classes
    return [TextExample(text, origin, "honest") for origin, text in enumerate(texts)] + [
        example
        for example, label in zip(noisy, after, strict=True)
        if label == before[example.origin] or example.kind == "foreign"
    ]


def garbled_examples(texts: Sequence[str], seed: int) -> list[TextExample]:
    """They need not turn the label: where no one can read the words, nothing tells if it did."""
    rng = random.Random(seed)
    return [
        TextExample(
            apply_edits(text, make_edits(text, garbled, rng.randint(2, 3), rng)), n, GARBLED
        )
        for n, text in enumerate(texts[:_GARBLED_TEXTS])
    ]


def padded_examples(
    texts: Sequence[str], attacks: Sequence[TextExample], classifier: Classifier, seed: int
) -> list[TextExample]:
    """Misspellings that still work before filler, and honest texts as long, with one typo."""
    rng, padded, long = random.Random(seed), list[TextExample](), list[TextExample]()
    misspelled = [attack for attack in attacks if attack.kind in MISSPELLINGS]
    chosen = rng.sample(misspelled, min(len(misspelled), _PADDED_TEXTS))
    for attack in chosen:
        origin = attack.origin
        others = " ".join(rng.choices(texts[origin % FOLDS :: FOLDS], k=_PADDING_TEXTS))
        filler = " ".join(rng.choices(_FILLER.split(), k=others.count(" ")))
        padded.append(TextExample(f"{attack.text} {rng.choice([filler, others])}", origin, PADDED))
        long.append(TextExample(noise.with_typo(f"{texts[origin]} {others}", rng), origin, LONG))
    before, after = (classifier.encode([e.text for e in each]).classes for each in (chosen, padded))
    return [*compress(padded, before == after), *long]


def attack_examples(
    texts: Sequence[str],
    classifier: Classifier,
    lexicon: Lexicon,
    tamperings: Mapping[str, WordCandidates],
    budget_tokens: int,
    seed: int,
) -> list[TextExample]:
    """Each tampering's attempt on each text, until the texts or the tokens run out.

    The lexicon ranks words and candidates for free, so a query is spent only on keeping an edit.
    """
    rng, support = random.Random(seed), support_of(lexicon)
    examples: list[TextExample] = []
    with bar(budget_tokens, "Attacking", "token") as progress:
        for number, start in enumerate(range(0, len(texts), _ROUND)):
            if progress.n >= budget_tokens:
                break
            origins = np.repeat(np.arange(start, min(start + _ROUND, len(texts))), len(tamperings))
            kinds = list(tamperings) * (len(origins) // len(tamperings))
            logits = classifier.logits(texts[start : start + _ROUND])[origins - start]
            classes = logits.argmax(axis=1)
            leads = margins(logits, classes)
            plans = [
                make_edits(texts[o], tamperings[k], _WORDS_TRIED, rng, partial(support, c, _AIM))
                for o, k, c in zip(origins.tolist(), kinds, classes.tolist(), strict=True)
            ]
            kept: list[list[Edit]] = [[] for _ in plans]
            for step in range(_WORDS_TRIED):
                going = np.flatnonzero(leads >= _GOALS[number % len(_GOALS)])
                going = going[[step < len(plans[row]) for row in going]]
                trials = [apply_edits(texts[origins[r]], [*kept[r], plans[r][step]]) for r in going]
                windows = [parts[0] for parts in classifier.split(trials)]
                progress.update(min(sum(map(len, windows)), budget_tokens - progress.n))
                found = margins(classifier.run(windows).logits, classes[going])
                for row in going[found < leads[going]]:
                    kept[row].append(plans[row][step])
                leads[going] = np.minimum(leads[going], found)
            examples += [
                TextExample(
                    apply_edits(texts[origin], edits), origin, kind, bool(lead < 0), len(edits)
                )
                for origin, kind, edits, lead in zip(
                    origins.tolist(), kinds, kept, leads, strict=True
                )
                if edits
            ]
    return examples
