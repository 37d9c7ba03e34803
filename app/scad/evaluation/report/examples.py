"""The guard's worst mistakes, as runs of plain and marked text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, groupby, islice, zip_longest

from rapidfuzz.distance import Levenshtein

from scad.evaluation.cases import FAILED
from scad.evaluation.run import Evaluation
from scad.verdict import Verdict

_SHOWN = 16
_CONTEXT_CHARACTERS = 200
_WORD = re.compile(r"\S+")


@dataclass(frozen=True)
class Run:
    """`instead_of` is the original word, or the guard's repair, if the run is marked."""

    text: str
    instead_of: str | None = None


@dataclass(frozen=True)
class Example:
    kind: str
    verdict: Verdict
    runs: list[Run]


def misses(evaluation: Evaluation) -> list[Example]:
    """The accepted attacks with the lowest scores, taking each kind of attack in turn."""
    cases, verdicts = evaluation.cases, evaluation.verdicts
    queues = [
        sorted(
            (
                (verdicts[row], attack)
                for row, attack in zip(cases.rows[name], group, strict=True)
                if not verdicts[row].reject
            ),
            key=lambda pair: pair[0].score,
        )
        for name, group in cases.attacks.items()
        if not name.endswith(FAILED)
    ]
    return [
        Example(attack.name, verdict, changes(attack.original or attack.text, attack.text))
        for verdict, attack in islice(filter(None, chain(*zip_longest(*queues))), _SHOWN)
    ]


def false_alarms(evaluation: Evaluation) -> list[Example]:
    """The rejected honest texts with the highest scores."""
    pairs = zip(evaluation.cases.honest, evaluation.verdicts, strict=False)
    worst = sorted((pair for pair in pairs if pair[1].reject), key=lambda pair: -pair[1].score)
    return [
        Example("honest", v, _runs(text, ((s.start, s.end, s.repair) for s in v.suspects)))
        for text, v in worst[:_SHOWN]
    ]


def changes(original: str, text: str) -> list[Run]:
    before, after = _WORD.findall(original), list(_WORD.finditer(text))
    steps = Levenshtein.opcodes(before, [word[0] for word in after])
    starts = [*(word.start() for word in after), len(text)]
    marks = []
    # A word split in two is an insertion and a replacement, which make one mark.
    for equal, neighbours in groupby(steps, lambda step: step.tag == "equal"):
        if not equal:
            group = list(neighbours)
            start, stop = starts[group[0].dest_start], starts[group[-1].dest_end]
            old = " ".join(before[group[0].src_start : group[-1].src_end])
            marks.append((start, start + len(text[start:stop].rstrip()), old))
    return _runs(text, marks)


def _runs(text: str, marks: Iterable[tuple[int, int, str]]) -> list[Run]:
    runs, done = [], 0
    for start, end, other in sorted(marks):
        if start >= done:
            runs += [Run(_shorten(text[done:start])), Run(_shorten(text[start:end]), other)]
            done = end
    return [*runs, Run(_shorten(text[done:]))]


def _shorten(text: str) -> str:
    if len(text) <= 3 * _CONTEXT_CHARACTERS:
        return text
    return f"{text[:_CONTEXT_CHARACTERS]} […] {text[-_CONTEXT_CHARACTERS:]}"
