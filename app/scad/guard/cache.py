"""Verdicts of recent texts, for exact repeats."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence

from scad.verdict import Verdict

_VERDICT_BYTES, _SUSPECT_BYTES = 650, 300


class VerdictCache:
    """Holds about `size` bytes; the least recently used go first. Threads may share it."""

    def __init__(self, size: int) -> None:
        self._room = size
        self._verdicts: OrderedDict[str, Verdict] = OrderedDict()
        self._lock = threading.Lock()

    def verdicts(
        self, texts: Sequence[str], judge: Callable[[list[str]], list[Verdict]]
    ) -> list[Verdict]:
        """`judge` gets each text that is not held, once."""
        found = {}
        with self._lock:
            for text in texts:
                if verdict := self._verdicts.get(text):
                    self._verdicts.move_to_end(text)
                    found[text] = verdict
        if new := [text for text in dict.fromkeys(texts) if text not in found]:
            judged = dict(zip(new, judge(new), strict=True))
            self._keep(judged)
            found |= judged
        return [found[text] for text in texts]

    def _keep(self, judged: dict[str, Verdict]) -> None:
        with self._lock:
            for text, verdict in judged.items():
                if self._verdicts.setdefault(text, verdict) is verdict:
                    self._room -= _bytes(text, verdict)
            while self._room < 0:
                self._room += _bytes(*self._verdicts.popitem(last=False))


def _bytes(text: str, verdict: Verdict) -> int:
    # The suspects and the repaired text may each hold as much again as the text.
    copies = 3 if verdict.suspects else 1
    return (
        copies * len(text) * (1 if text.isascii() else 4)
        + _VERDICT_BYTES
        + 32 * len(verdict.probabilities)
        + _SUSPECT_BYTES * len(verdict.suspects)
    )
