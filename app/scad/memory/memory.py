"""Verdicts on texts alone -> verdicts that also weigh what was sent before."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from scad.arrays import Bools
from scad.errors import InputError
from scad.memory.rule import LENIENCIES
from scad.text.plain import plain
from scad.verdict import Verdict

_MIN_SECRET_CHARACTERS = 16


@dataclass
class Counts:
    """Totals since the start, and the shared store's state at its last use."""

    searches: int = 0
    store_faults: int = 0
    store_up: bool = True


class Memory:
    def __init__(self, leniency: int = 0, url: str | None = None, secret: str | None = None):
        if url and len(secret or "") < _MIN_SECRET_CHARACTERS:
            raise InputError(
                "a shared memory needs SCAD_MEMORY_SECRET, the same on every replica and of at "
                f"least {_MIN_SECRET_CHARACTERS} characters; `openssl rand -hex 32` makes one"
            )
        self.leniency = leniency
        self.counts = Counts()
        self._recent: OrderedDict[str, tuple[set[tuple[str, str]], str, bool]] = OrderedDict()

    async def review(self, texts: Sequence[str], verdicts: Sequence[Verdict]) -> list[Verdict]:
        return self.review_here(texts, verdicts)

    def review_here(self, texts: Sequence[str], verdicts: Sequence[Verdict]) -> list[Verdict]:
        return [self._review(*both) for both in zip(texts, verdicts, strict=True)]

    def _review(self, text: str, verdict: Verdict) -> Verdict:
        if text not in self._recent:
            pairs = set(pairwise(plain(text).split()))
            near = [
                label
                for others, label, _ in self._recent.values()
                if len(pairs & others) >= max(4, len(pairs) / 2)
            ]
            due = len(near) >= 8 << self.leniency and set(near) != {verdict.label}
            self._recent[text] = pairs, verdict.label, due and self.leniency < LENIENCIES[-1]
            self.counts.searches += self._recent[text][2]
            if len(self._recent) > 200:
                self._recent.popitem(last=False)
        if not self._recent[text][2]:
            return verdict
        reason = verdict.reason or "search"
        return replace(verdict, reject=True, reason=reason, repaired=None, family="0")

    async def close(self) -> None:
        self._recent.clear()


def replay(texts: Sequence[str], verdicts: Sequence[Verdict], leniency: int) -> Bools:
    """Which texts a new memory refuses that pass alone, when they come in this order."""
    reviewed = Memory(leniency).review_here(texts, verdicts)
    return np.array([verdict.reason == "search" for verdict in reviewed], bool)
