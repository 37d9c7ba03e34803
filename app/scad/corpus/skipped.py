"""The count of a log's lines that gave no text."""

from collections import Counter
from pathlib import Path

from scad.corpus.layout import Fault, RecordError, place, unreadable
from scad.errors import InputError

_MOST_SKIPPED = 0.5
# Logs cut the long bodies, so a sample without them misrepresents the traffic.
_MOST_DAMAGED = 0.25


class Skipped:
    """Given to a reader, it lets such lines pass, and counts them. One for each reading."""

    def __init__(self) -> None:
        self.records = 0
        self._counts: Counter[Fault] = Counter()
        self._first: dict[Fault, tuple[int, str]] = {}

    @property
    def count(self) -> int:
        return self._counts.total()

    def add(self, line: int, error: RecordError) -> None:
        self._counts[error.fault] += 1
        self._first.setdefault(error.fault, (line, str(error)))

    def describe(self, path: Path) -> str:
        kinds = ", ".join(
            f"{count:,} {fault.value} (first at {place(path, self._first[fault][0])})"
            for fault, count in self._counts.items()
        )
        return f"{self.count:,} of {self.records:,} records in {path} gave no text: {kinds}"

    def check(self, path: Path) -> None:
        """Raises if a text was over the limit, or if too many lines were skipped."""
        if Fault.TOO_LONG in self._first:
            raise unreadable(path, *self._first[Fault.TOO_LONG])
        damaged = self._counts[Fault.DAMAGED] > _MOST_DAMAGED * self.records
        if damaged or self.count > _MOST_SKIPPED * self.records:
            line, cause = self._first[Fault.DAMAGED if damaged else Fault.NO_TEXT]
            raise InputError(
                f"{self.describe(path)}. The limit is {_MOST_SKIPPED:.0%}, or {_MOST_DAMAGED:.0%} "
                f"damaged; filter them out if they are expected. At {place(path, line)}: {cause}"
            )
