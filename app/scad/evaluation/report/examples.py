"""The guard's worst mistakes, as runs of plain and marked text."""

from dataclasses import dataclass
from itertools import chain, islice, zip_longest

from scad.evaluation.cases import FAILED
from scad.evaluation.run import Evaluation
from scad.pages.marks import Run, changes, marked
from scad.verdict import Verdict

_SHOWN = 16


@dataclass(frozen=True)
class Example:
    note: str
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
        Example(
            f"answers {v.repaired.label}" if v.repaired else "refuses",
            v,
            marked(text, ((s.start, s.end, s.repair, s.kind) for s in v.suspects)),
        )
        for text, v in worst[:_SHOWN]
    ]
