"""Searches for many texts at once, and the greedy search by word importance.

Each text's search is a generator that yields the edits it wants scored and is sent their gains.
`search` pools those requests, so the model sees full batches, and a text's outcome does not depend
on its neighbours.
"""

import math
import random
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from scad.arrays import Floats
from scad.attacks.goals import Objective
from scad.attacks.words import Word, find_words, is_content
from scad.errors import ScoringError
from scad.text.edits import Edit, apply_edits

Candidates = Callable[[str, Word, random.Random], Sequence[str]]
"""(text, one of its words, seeded generator) -> replacements, closest to the word first."""

Filter = Callable[[str, Sequence[Edit]], bool]
"""(original text, edits with the newest last) -> whether the meaning is kept."""


@dataclass(frozen=True)
class Recipe:
    """With no `strategy`, the search is greedy."""

    candidates: Candidates
    keeps_meaning: Filter | None = None
    max_changed_share: float = 1.0
    max_changed_words: int = 30
    strategy: "Strategy | None" = None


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


Edits = list[Edit]
Steps = Generator[list[Edits], Floats, tuple[Edits, float]]
"""Returns its best attempt and that attempt's gain."""


@dataclass
class Task:
    """One text to attack, and the limits on the search."""

    text: str
    recipe: Recipe
    max_queries: int
    max_candidates: int
    seed: int

    @cached_property
    def rng(self) -> random.Random:
        return random.Random(f"{self.seed} {self.text}".encode(errors="replace"))

    @cached_property
    def words(self) -> list[Word]:
        return find_words(self.text)

    @cached_property
    def max_edits(self) -> int:
        share = math.ceil(self.recipe.max_changed_share * len(self.words))
        return min(self.recipe.max_changed_words, share)

    @cached_property
    def options(self) -> list[Edits]:
        """For each word that may change, its edits. Half of the queries can rank that many."""
        options: list[Edits] = []
        for word in self.words:
            if len(options) >= (self.max_queries - 1) // 2:
                break
            if is_content(word.text):
                proposed = dict.fromkeys(self.recipe.candidates(self.text, word, self.rng))
                others = [other for other in proposed if other.lower() != word.text.lower()]
                if others := others[: self.max_candidates]:
                    options.append([Edit(word.start, word.end, other) for other in others])
        return options

    def allows(self, edits: Edits) -> bool:
        """Whether the newest edit, which is the last, keeps the meaning."""
        return self.recipe.keeps_meaning is None or self.recipe.keeps_meaning(self.text, edits)


Strategy = Callable[[Task], Steps]


def greedy(task: Task) -> Steps:
    gain = float((yield [[]])[0])
    if gain > 0 or not task.options:
        return [], gain
    without = yield [[Edit(first.start, first.end, "")] for first, *_ in task.options]
    # A deletion that got no answer upset a guard, which marks a word that matters.
    return (yield from climb(task, gain, np.where(np.isneginf(without), np.inf, without)))


def climb(task: Task, gain: float, importance: Floats) -> Steps:
    """Tries each word's edits, the most important word first, and keeps the one that helps most."""
    edits: Edits = []
    for position in np.argsort(-importance, kind="stable"):
        if gain > 0 or len(edits) >= task.max_edits:
            break
        trials = [[*edits, edit] for edit in task.options[position]]
        gains = yield trials
        # Of several winners the closest to the word comes first; otherwise the highest gain.
        for choice in np.argsort(-np.minimum(gains, np.finfo(float).tiny), kind="stable"):
            if gains[choice] <= gain:
                break
            if task.allows(trials[choice]):
                edits, gain = trials[choice], float(gains[choice])
                break
    return edits, gain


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
        index: _within_budget(Task(text, recipe, max_queries, max_candidates, seed))
        for index, text in enumerate(texts)
    }
    outcomes: dict[int, Outcome] = {}
    answers: dict[int, Any] = dict.fromkeys(running)
    while True:
        asked: dict[int, list[str]] = {}
        for index, own in answers.items():
            try:
                asked[index] = running[index].send(own)
            except StopIteration as finished:
                outcomes[index] = finished.value
        if not asked:
            return [outcomes[index] for index in range(len(texts))]
        counts = [len(queries) for queries in asked.values()]
        gains = objective(
            [query for queries in asked.values() for query in queries],
            np.repeat([labels[index] for index in asked], counts),
        )
        if np.isnan(gains).any():
            raise ScoringError("the model answered a query with NaN")
        answers = dict(zip(asked, np.split(gains, np.cumsum(counts)[:-1]), strict=True))


def _within_budget(task: Task) -> Generator[list[str], Floats, Outcome]:
    """Runs the recipe's strategy. Queries past the limit are not sent, and get no answer."""
    steps, queries = (task.recipe.strategy or greedy)(task), 0
    try:
        trials = next(steps)
        while True:
            gains = np.full(len(trials), -np.inf)
            if sent := trials[: task.max_queries - queries]:
                gains[: len(sent)] = yield [apply_edits(task.text, edits) for edits in sent]
                queries += len(sent)
            trials = steps.send(gains)
    except StopIteration as finished:
        edits, gain = finished.value
    return Outcome(task.text, tuple(sorted(edits)), gain > 0 and bool(edits), queries, gain)
