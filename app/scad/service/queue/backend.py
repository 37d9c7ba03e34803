"""A loaded artifact as the queue sees it, whether it is in this process or in workers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from scad.artifact.manifest import Manifest
from scad.guard import Guard
from scad.memory.fingerprints import Fingerprint, Fingerprinter
from scad.verdict import Verdict


class Scored(NamedTuple):
    """All the work on texts that needs no other text. With no memory there are no `prints`."""

    verdicts: list[Verdict]
    prints: list[Fingerprint]


ScoreBatch = Callable[[Sequence[str]], Scored]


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
    def around(cls, guard: Guard, fingerprinter: Fingerprinter | None) -> Self:
        def score(texts: Sequence[str]) -> Scored:
            verdicts = guard.score_batch(texts)
            return Scored(verdicts, fingerprinter(texts, verdicts) if fingerprinter else [])

        classifier = guard.classifier
        lanes = [score] * classifier.lanes
        return cls(guard.artifact.manifest, guard.info(), classifier.batch_tokens, lanes, score)
