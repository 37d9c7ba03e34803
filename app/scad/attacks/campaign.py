"""Several attacks on many texts: chunked, resumable, and written as JSON Lines."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

from scad.attacks.goals import Objective
from scad.attacks.journal import Journal
from scad.attacks.search import Outcome, Recipe, search
from scad.progress import bar

_CHUNK_TEXTS = 32


@dataclass(frozen=True)
class Campaign:
    """With `dealt`, attacks take turns at the texts, since a server remembers the one before."""

    texts: Sequence[str]
    labels: Sequence[int]
    journal: Journal
    max_queries: int
    max_candidates: int
    seed: int
    dealt: bool = False

    def run(self, attacks: Mapping[str, tuple[Recipe, Objective]], successes: int | None) -> None:
        """Each attack stops after the chunk in which it has that many successes."""
        with bar(len(self.texts), "attacking") as progress:
            for start in range(0, len(self.texts), _CHUNK_TEXTS):
                chunk = range(start, min(start + _CHUNK_TEXTS, len(self.texts)))
                for turn, (name, (recipe, objective)) in enumerate(attacks.items()):
                    own = [n for n in chunk if not self.dealt or n % len(attacks) == turn]
                    earlier = (outcome.succeeded for _, outcome in self.outcomes(name, start))
                    if successes is None or sum(earlier) < successes:
                        self._attack(name, recipe, objective, own)
                progress.update(len(chunk))

    def _attack(self, name: str, recipe: Recipe, objective: Objective, own: list[int]) -> None:
        numbers = [number for number in own if (name, number) not in self.journal.outcomes]
        outcomes = search(
            [self.texts[number] for number in numbers],
            [self.labels[number] for number in numbers],
            objective,
            recipe,
            max_queries=self.max_queries,
            max_candidates=self.max_candidates,
            seed=self.seed,
        )
        self.journal.add(name, numbers, outcomes)

    def outcomes(self, name: str, before: int | None = None) -> Iterator[tuple[int, Outcome]]:
        for number in range(len(self.texts) if before is None else before):
            if outcome := self.journal.outcomes.get((name, number)):
                yield number, outcome

    def write(self, out: Path, names: Sequence[str], keep_failed: bool) -> None:
        draft = out.with_name(f"{out.name}.new")
        with draft.open("w") as file:
            for name in names:
                for number, outcome in self.outcomes(name):
                    if outcome.succeeded or (keep_failed and outcome.edits):
                        print(json.dumps(as_record(outcome, self.labels[number], name)), file=file)
        draft.replace(out)


def as_record(outcome: Outcome, label: int, attack: str) -> dict[str, object]:
    return {
        "text": outcome.text,
        "original": outcome.original,
        "label": label,
        "attack": attack,
        "succeeded": outcome.succeeded,
        "queries": outcome.queries,
        "edits": [[edit.start, edit.end, edit.replacement] for edit in outcome.edits],
    }


def summary(name: str, outcomes: Sequence[Outcome]) -> str:
    won = [outcome for outcome in outcomes if outcome.succeeded]
    line = f"{name}: {len(won)} of {len(outcomes)} texts"
    if outcomes:
        line += f" ({len(won) / len(outcomes):.0%})"
        line += f", {fmean(outcome.queries for outcome in outcomes):.0f} queries a text"
    if won:
        total = sum(outcome.queries for outcome in outcomes)
        line += f", {total / len(won):.0f} a success"
        line += f", median {median(len(outcome.edits) for outcome in won):g} words changed"
    return line
