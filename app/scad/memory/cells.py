"""What a pair's cell holds: 6 bits of its hash, then 3 of the text's length, a note and a name.

In the table of recent texts the note is the label, and the name is the text's. Among marked texts
they are the label with the evidence that was found, and the name of the search.
"""

import numpy as np

from scad.arrays import Ints

TAG_SHIFT = 26
_LENGTH_SHIFT = 23
_NOTE_SHIFT = 18
NOTES = 32
NAMES = 1 << _NOTE_SHIFT


def tags_of(hashes: Ints) -> Ints:
    """Never 0, which is an empty cell."""
    return ((hashes >> 40) % 63 + 1).astype(np.uint32)


def pack(lengths: Ints, notes: Ints, names: Ints) -> Ints:
    return (lengths << _LENGTH_SHIFT | notes << _NOTE_SHIFT | names).astype(np.uint32)


def lengths_in(cells: Ints) -> Ints:
    return cells >> _LENGTH_SHIFT & 7


def notes_in(cells: Ints) -> Ints:
    return cells >> _NOTE_SHIFT & NOTES - 1


def names_in(cells: Ints) -> Ints:
    return cells & NAMES - 1
