"""Greedy search by word importance, for many texts at once.

Each text's search is a generator that yields the texts it wants scored and is sent their gains.
`search` pools those requests, so the model sees full batches, and a text's outcome does not depend
on its neighbours.
"""

import math
import random
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass

import numpy as np

from scad.arrays import Floats
from scad.attacks.goals import Objective
from scad.attacks.words import Edit, Word, apply_edits, find_words, is_content
from scad.errors import ScoringError

Candidates = Callable[[str, Word, random.Random], Sequence[str]]
"""(text, one of its words, seeded generator) -> replacements, closest to the word first."""

Filter = Callable[[str, Sequence[Edit]], bool]
"""(original text, edits with the newest last) -> whether the meaning is kept."""


@dataclass(frozen=True)
class Recipe:
    candidates: Candidates
    keeps_meaning: Filter | None = None
    max_changed_share: float = 1.0
    max_changed_words: int = 30


@dataclass(frozen=True)
class Outcome:
    """The best attempt on a text. A text that met the goal unchanged has no edits and failed."""

    original: str
    edits: tuple[Edit, ...]
    succeeded: bool
    queries: int
    gain: float

    @property
    def text(self) -> str:
        return apply_edits(self.original, self.edits)

    @property
    def skipped(self) -> bool:
        return self.gain > 0 and not self.edits


_Steps = Generator[list[str], Floats, Outcome]


def search(
    texts: Sequence[str],
    labels: Sequence[int],
    objective: Objective,
    recipe: Recipe,
    *,
    max_queries: int = 500,
    max_candidates: int = 50,
    seed: int = 0,
) -> list[Outcome]:
    running = {
        index: _attack(text, recipe, max_queries, max_candidates, seed)
        for index, text in enumerate(texts)
    }
    asked = {index: next(steps) for index, steps in running.items()}
    outcomes: dict[int, Outcome] = {}
    while asked:
        counts = [len(queries) for queries in asked.values()]
        gains = objective(
            [query for queries in asked.values() for query in queries],
            np.repeat([labels[index] for index in asked], counts),
        )
        if np.isnan(gains).any():
            raise ScoringError("the model answered a query with NaN")
        for index, own in zip(list(asked), np.split(gains, np.cumsum(counts)[:-1]), strict=True):
            try:
                asked[index] = running[index].send(own)
            except StopIteration as finished:
                outcomes[index] = finished.value
                del asked[index]
    return [outcomes[index] for index in range(len(texts))]


def _attack(text: str, recipe: Recipe, max_queries: int, max_candidates: int, seed: int) -> _Steps:
    gain, queries = float((yield [text])[0]), 1
    if gain > 0:
        return Outcome(text, (), False, queries, gain)

    words = find_words(text)
    allowed = min(recipe.max_changed_words, math.ceil(recipe.max_changed_share * len(words)))
    # Ranking may take half of the queries, so that a long text has some left for edits.
    options = _options(text, words, recipe, (max_queries - 1) // 2, seed)
    if not options:
        return Outcome(text, (), False, queries, gain)
    without = yield [text[: word.start] + text[word.end :] for word, _ in options]
    queries += len(options)
    # A deletion that got no answer upset a guard, which marks a word that matters.
    importance = np.where(np.isneginf(without), np.inf, without)

    edits: list[Edit] = []
    for position in np.argsort(-importance, kind="stable"):
        if gain > 0 or len(edits) >= allowed or queries >= max_queries:
            break
        word, replacements = options[position]
        trials = [
            [*edits, Edit(word.start, word.end, replacement)]
            for replacement in replacements[: min(max_candidates, max_queries - queries)]
        ]
        gains = yield [apply_edits(text, trial) for trial in trials]
        queries += len(trials)
        # Of several winners the closest to the word comes first; otherwise the highest gain.
        for choice in np.argsort(-np.minimum(gains, np.finfo(float).tiny), kind="stable"):
            if gains[choice] <= gain:
                break
            if recipe.keeps_meaning is None or recipe.keeps_meaning(text, trials[choice]):
                edits, gain = trials[choice], float(gains[choice])
                break
    return Outcome(text, tuple(sorted(edits)), gain > 0, queries, gain)


def _options(
    text: str, words: list[Word], recipe: Recipe, limit: int, seed: int
) -> list[tuple[Word, list[str]]]:
    """The first `limit` words that may change, each with its replacements."""
    options: list[tuple[Word, list[str]]] = []
    rng = random.Random(f"{seed} {text}".encode(errors="replace"))
    for word in words:
        if len(options) >= limit:
            break
        if is_content(word.text):
            proposed = dict.fromkeys(recipe.candidates(text, word, rng))
            if replacements := [other for other in proposed if other.lower() != word.text.lower()]:
                options.append((word, replacements))
    return options
