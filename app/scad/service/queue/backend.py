"""A loaded artifact as the queue sees it, whether it is in this process or in workers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from scad.artifact.manifest import Manifest
from scad.guard import Guard
from scad.verdict import Verdict

ScoreBatch = Callable[[Sequence[str]], list[Verdict]]


@dataclass(frozen=True)
class Backend:
    """Each of `lanes`, and `spare`, is called by one thread. `info` is the guard's."""

    manifest: Manifest
    info: dict[str, Any]
    batch_tokens: int
    lanes: Sequence[ScoreBatch]
    spare: ScoreBatch
    workers: int = 0
    alive: Callable[[], bool] = lambda: True
    close: Callable[[], None] = lambda: None

    @classmethod
    def around(cls, guard: Guard) -> Self:
        classifier, score = guard.classifier, guard.score_batch
        lanes = [score] * classifier.lanes
        return cls(guard.artifact.manifest, guard.info(), classifier.batch_tokens, lanes, score)
