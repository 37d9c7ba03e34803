"""One batch's way through the tables: what it reads, what follows from that, and what it writes."""

from collections.abc import Iterator, Sequence
from hashlib import blake2s

import numpy as np

from scad.arrays import Bools, Floats, Ints
from scad.memory import cells, rule
from scad.memory.copies import find_copies, length_classes
from scad.memory.fingerprints import WORD_BYTES, Fingerprint
from scad.memory.pairs import Pairs
from scad.memory.tables import (
    CELL,
    MARKED,
    PASSED,
    RECENT,
    REFUSED,
    LocalStore,
    Table,
    Visit,
    Writes,
)

_MOST_WORDS = 4096
_MOST_TEXTS = 1024


def batches(prints: Sequence[Fingerprint]) -> Iterator["Batch"]:
    """Of a few milliseconds each, so that none holds up an event loop or the shared store."""
    start = words = 0
    for end, one in enumerate(prints, 1):
        words += len(one.words) // WORD_BYTES
        if words >= _MOST_WORDS or end - start >= _MOST_TEXTS or end == len(prints):
            yield Batch(prints[start:end])
            start, words = end, 0


class Batch:
    """Its texts are judged as if they came one after another."""

    def __init__(self, prints: Sequence[Fingerprint]) -> None:
        self._digests, _, *judged = zip(*prints, strict=True)
        self._judged = rule.Judged(*map(np.array, judged))
        parts = np.frombuffer(b"".join(self._digests), CELL).reshape(len(prints), -1)
        parts = parts.astype(np.intp)
        # A decision stands in two cells, since another text may land on one.
        self._homes, self._checks = parts[:, :2], parts[:, 2:4] | 1
        # Texts that differ only in spacing, numbers or links are one copy, however many are sent.
        readings = b"".join([blake2s(b"%d %b" % (one.label, one.words)).digest() for one in prints])
        parts = np.frombuffer(readings, CELL).reshape(len(prints), -1).astype(np.intp)
        self._columns, self._names = parts[:, 0], parts[:, 1] % cells.NAMES

        self._pairs = pairs = Pairs.of(prints)
        self._tags, self._lengths = cells.tags_of(pairs.hashes), length_classes(pairs.counts)
        self._bounds = [0, *pairs.counts.cumsum().tolist()]
        rows, homes = RECENT.rows_of(pairs.hashes), self._homes.ravel()
        own_cells = RECENT.cells_of(rows, self._columns[pairs.text])
        values = self._values(rule.recent_notes(self._judged), self._names)
        self._marked_rows = MARKED.rows_of(pairs.hashes)
        self.visits = (
            Visit(RECENT, rows, Writes(own_cells, values), self._bounds),
            Visit(MARKED, self._marked_rows),
            Visit(PASSED, homes % PASSED.rows),
            Visit(REFUSED, homes % REFUSED.rows),
        )
        self.writes: list[Writes] = []
        """What `judge` wrote in the local store after the visits."""
        self.marks_a_search = False
        self.new_searches = 0

    def judge(
        self, local: LocalStore, shared: Sequence[Ints] | None, leniency: int
    ) -> list[int | None]:
        """The name of each text's search. `shared` is what the visits read in a shared store.

        Its recent texts stand in for the local ones. Marks and decisions count from both.
        """
        views = [[local.visit(visit) for visit in self.visits], *([shared] if shared else [])]
        recent, marked, in_passed, in_refused = map(list, zip(*views, strict=True))
        passed, refused = self._decided(in_passed), self._decided(in_refused)
        first = {digest: text for text, digest in reversed(list(enumerate(self._digests)))}
        firsts = np.array([first[digest] for digest in self._digests])

        points, excess = self._evidence(recent[-1], leniency)
        excess[passed | (firsts != np.arange(len(firsts)))] = -np.inf
        found = excess >= 0
        points[excess < rule.CLOSE_CALL] = 0
        points[~found] = -np.inf
        self.marks_a_search = bool(found.any())
        if self.marks_a_search:
            marks = self._marks(points, self._names)
            marked[0] = local.visit(Visit(MARKED, self._marked_rows, marks, self._bounds))
        follows, searches = self._follow_marks(marked, leniency)
        due = ((found | follows | refused) & ~passed)[firsts] & (leniency < rule.LENIENCIES[-1])

        names: list[int | None] = [None] * len(due)
        if due.any():
            joined = self._join(searches, found)
            for text in due.nonzero()[0]:
                names[text] = int(joined[firsts[text]])
            self._decide(REFUSED, due)
            if self.marks_a_search:
                marks = self._marks(points, joined)
                self.writes.append(Writes(*(part[marks.values > 0] for part in marks)))
        self._decide(PASSED, ~due)
        for writes in self.writes:
            local.write(writes)
        return names

    def _values(self, notes: Ints, names: Ints) -> Ints:
        rest = cells.pack(self._lengths, notes, names)
        return self._tags << cells.TAG_SHIFT | rest[self._pairs.text]

    def _decided(self, views: Sequence[Ints]) -> Bools:
        same = np.array(views).reshape(len(views), -1, 2) == self._checks
        return np.asarray(same.any(axis=(0, 2)))

    def _decide(self, table: Table, texts: Bools) -> None:
        self.writes.append(
            Writes(
                table.start + self._homes[texts].ravel() % table.rows, self._checks[texts].ravel()
            )
        )

    def _evidence(self, rows: Ints, leniency: int) -> tuple[Floats, Floats]:
        """Each text's points, and its excess, by the near-copy that speaks most against it."""
        points, excess = np.full((2, len(self._digests)), -np.inf)
        if copies := find_copies(self._pairs, self._tags, rows, self._names):
            own = rule.evidence(copies, self._pairs, self._judged)
            np.maximum.at(points, copies.text, own)
            beyond = rule.excess(copies, own, self._pairs, self._judged, leniency)
            np.maximum.at(excess, copies.text, beyond)
        return points, excess

    def _marks(self, points: Floats, names: Ints) -> Writes:
        text = self._pairs.text
        values = (
            self._values(rule.mark_notes(points, self._judged), names) * (points > -np.inf)[text]
        )
        # Strong marks have columns of their own, so that a flood of weak ones leaves them standing.
        columns = 2 * self._columns + (points > rule.STRONG_EVIDENCE)
        return Writes(MARKED.cells_of(self._marked_rows, columns[text]), values)

    def _follow_marks(self, views: Sequence[Ints], leniency: int) -> tuple[Bools, Ints]:
        """The texts that a marked near-copy refuses, and each text's nearest search, or -1."""
        follows, nearest = np.zeros(len(self._digests), bool), np.full(len(self._digests), -1)
        for rows in views:
            if copies := find_copies(self._pairs, self._tags, rows):
                points = rule.marked_evidence(copies, self._pairs, self._judged)
                due = rule.excess(copies, points, self._pairs, self._judged, leniency) >= 0
                follows[copies.text[due]] = True
                ranked = copies.shared * cells.NAMES + cells.names_in(copies.cell)
                np.maximum.at(nearest, copies.text, ranked)
        return follows, np.where(nearest < 0, -1, nearest % cells.NAMES)

    def _join(self, searches: Ints, found: Bools) -> Ints:
        """A mark made in this batch bore its own text's name, which may have joined a search."""
        names = np.where(searches < 0, self._names, searches).tolist()
        renamed: dict[int, int] = {}
        for text, own in enumerate(self._names.tolist()):
            names[text] = renamed.get(names[text], names[text])
            if found[text]:
                renamed[own] = names[text]
        self.new_searches = int((found & (searches < 0)).sum())
        return np.array(names)
