"""The memory's layout: four hash tables in one array of 32-bit cells, of a fixed size.

A text writes one cell in each of its rows, all in one column that its words choose. Nothing is
ever moved or deleted: old cells fade as new ones land on them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from scad.arrays import Ints


@dataclass(frozen=True)
class Table:
    start: int
    rows: int
    columns: int

    @property
    def end(self) -> int:
        return self.start + self.rows * self.columns

    def rows_of(self, hashes: Ints) -> Ints:
        return (hashes % self.rows).astype(np.intp)

    def cells_of(self, rows: Ints, choices: Ints) -> Ints:
        """Positions in the whole array."""
        return self.start + rows * self.columns + choices % self.columns


RECENT = Table(0, 3_000_000, 16)
"""The word pairs of every text."""
MARKED = Table(RECENT.end, 2_000_000, 4)
"""The word pairs of texts that gave a search away. Few do, so these last far longer."""
PASSED = Table(MARKED.end, 6_000_000, 1)
"""The digests of texts that were no part of a search."""
REFUSED = Table(PASSED.end, 2_000_000, 1)
"""The digests of those that were."""

CELLS = REFUSED.end
CELL = np.dtype("<u4")


class Writes(NamedTuple):
    cells: Ints
    values: Ints


class Visit(NamedTuple):
    """Each text in turn reads its rows and then makes its writes, one for each row.

    Text i has the entries from `bounds[i]` to `bounds[i + 1]`. A value of 0 is not written.
    """

    table: Table
    rows: Ints
    writes: Writes | None = None
    bounds: Sequence[int] = ()


class LocalStore:
    def __init__(self) -> None:
        self._cells = np.zeros(CELLS, CELL)

    def visit(self, visit: Visit) -> Ints:
        """(rows, columns)"""
        table, rows, writes, bounds = visit
        grid = self._cells[table.start : table.end].reshape(table.rows, table.columns)
        if writes is None:
            return grid.take(rows, axis=0)
        seen = np.empty((len(rows), table.columns), CELL)
        for start, end in pairwise(bounds):
            seen[start:end] = grid.take(rows[start:end], axis=0)
            if start < end and writes.values[start]:
                self._cells[writes.cells[start:end]] = writes.values[start:end]
        return seen

    def write(self, writes: Writes) -> None:
        self._cells[writes.cells] = writes.values
