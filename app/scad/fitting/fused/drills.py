"""Cheap attacks on honest texts, and honest look-alikes of them, to learn the fusion from."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from scad.arrays import Floats
from scad.attacks.goals import Remembered, misclassify
from scad.attacks.recipes import WordCandidates
from scad.attacks.search import Recipe, search
from scad.attacks.words import Word, find_words, is_content
from scad.classifier.model import Classifier
from scad.detectors.fused.lexicon import Lexicon
from scad.fitting.fused import edits
from scad.progress import bar

_WORDS_TRIED = 4
_TYPO_CANDIDATES, _SWAP_CANDIDATES = 2, 4
# Some attackers stop at the boundary; others go on, or worked on another model and land anywhere.
_GOALS = (None, 0.9, 0.99)
_ROUND = 16


@dataclass(frozen=True)
class Drill:
    """A text made from the honest text number `origin`. `kind` says how."""

    text: str
    origin: int
    kind: str
    flips: bool = False


def honest_drills(texts: Sequence[str], classifier: Classifier, seed: int) -> list[Drill]:
    """Each text as it is, and some with a harmless typo or an extra."""
    rng = random.Random(seed)
    drills = [Drill(text, origin, "honest") for origin, text in enumerate(texts)]
    typos = [edits.with_typo(text, rng) for text in texts[::2]]
    kept = classifier.encode(typos).classes == classifier.encode(texts[::2]).classes
    drills += [Drill(typos[place], 2 * place, "typo") for place in np.flatnonzero(kept).tolist()]
    return drills + [
        Drill(edits.with_extra(texts[origin], rng), origin, "extra")
        for origin in range(1, len(texts), 2)
    ]


def attack_drills(
    texts: Sequence[str],
    classifier: Classifier,
    lexicon: Lexicon,
    tamperings: Mapping[str, WordCandidates],
    budget_tokens: int,
    seed: int,
) -> list[Drill]:
    """The best attempt of each tampering on each text, until the texts or the tokens run out."""
    drills: list[Drill] = []
    with bar(budget_tokens, "Attacking", "token") as progress:

        def ask(queries: Sequence[str]) -> Floats:
            windows = [parts[0] for parts in classifier.split(queries)]
            progress.update(min(sum(map(len, windows)), budget_tokens - progress.n))
            return classifier.run(windows).logits

        for number, start in enumerate(range(0, len(texts), _ROUND)):
            if progress.n >= budget_tokens:
                break
            logits, batch = Remembered(ask), texts[start : start + _ROUND]
            classes = logits(batch).argmax(axis=1).tolist()
            targets = {
                t: _strongest_words(t, c, lexicon) for t, c in zip(batch, classes, strict=True)
            }
            goal = misclassify(logits, _GOALS[number % len(_GOALS)])
            for kind, change in tamperings.items():
                tried = _SWAP_CANDIDATES if kind in edits.SWAPS else _TYPO_CANDIDATES
                outcomes = search(
                    batch, classes, goal, _recipe(change, targets), max_candidates=tried, seed=seed
                )
                flips = logits([outcome.text for outcome in outcomes]).argmax(axis=1) != classes
                drills += [
                    Drill(outcome.text, start + place, kind, bool(flips[place]))
                    for place, outcome in enumerate(outcomes)
                    if outcome.edits
                ]
    return drills


def _strongest_words(text: str, predicted: int, lexicon: Lexicon) -> set[Word]:
    """The lexicon ranks the words for free, so the search spends queries on only a few."""
    words = [word for word in find_words(text) if is_content(word.text)]
    words.sort(key=lambda word: -lexicon.look_up(word.text).lead[predicted])
    return set(words[: _WORDS_TRIED + len(words) // 10])


def _recipe(change: WordCandidates, targets: Mapping[str, set[Word]]) -> Recipe:
    return Recipe(lambda text, word, rng: change(word.text, rng) if word in targets[text] else ())
