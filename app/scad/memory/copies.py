"""The rows that a batch read -> each text's near-copies, and where it differs from them."""

from dataclasses import dataclass

import numpy as np

from scad.arrays import Bools, Ints
from scad.memory import cells
from scad.memory.pairs import Pairs

# Near-copies share an eighth of the shorter text's pairs. Past 24, padding dilutes nothing.
_NEEDED = np.array([6, 8, 10, 12, 15, 18, 21, 24])
_LONGER_THAN = 8 * _NEEDED[:-1] + 4
# A shared pair counts if both its words are in so many. In a long text, two meet by chance.
_USES = 2
_USES_IN_A_LONG_TEXT = 4
_LONG_PAIRS = 120
_LEAST_MISSING = 3
_PAIR_BITS = 20
_WRITER = (1 << cells.TAG_SHIFT) - 1


def length_classes(pair_counts: Ints) -> Ints:
    return np.asarray(_LONGER_THAN.searchsorted(pair_counts))


@dataclass(frozen=True)
class Copies:
    """A row for each near-copy of each text."""

    text: Ints
    cell: Ints
    shared: Ints
    changes: Ints
    changed: Ints
    """(words,): how many near-copies have the words around this one, and not this one."""


def find_copies(pairs: Pairs, tags: Ints, rows: Ints, own: Ints | None = None) -> Copies | None:
    """`rows` is (pairs, columns). One earlier text wrote equal cells in one column.

    `own` has each text's name, so that a text sent again is not its own near-copy.
    """
    found = (rows >> cells.TAG_SHIFT == tags[:, None]).ravel().nonzero()[0]
    least = int(_NEEDED[0])
    if len(found) < least:
        return None
    width = rows.shape[1]
    pair = found // width
    column = found + (pairs.text[pair] - pair) * width
    writer = column << cells.TAG_SHIFT | rows.ravel()[found] & _WRITER
    ordered = np.sort(writer << _PAIR_BITS | pair)
    writer = ordered >> _PAIR_BITS
    if not (writer[least - 1 :] == writer[: 1 - least]).any():
        return None

    bounds = np.concatenate(([True], writer[1:] != writer[:-1], [True])).nonzero()[0]
    counts, writer = bounds[1:] - bounds[:-1], writer[bounds[:-1]]
    text = (writer >> cells.TAG_SHIFT) // width
    needed = _NEEDED[np.minimum(cells.lengths_in(writer), length_classes(pairs.counts)[text])]
    enough = counts >= needed
    if own is not None:
        enough &= cells.names_in(writer) != own[text]
    if not enough.any():
        return None
    pair = ordered[enough.repeat(counts)] & (1 << _PAIR_BITS) - 1
    return _compare(pairs, tags, rows, pair, counts[enough], needed[enough], writer[enough])


def _compare(
    pairs: Pairs, tags: Ints, rows: Ints, pair: Ints, counts: Ints, needed: Ints, cell: Ints
) -> Copies | None:
    """`pair` lists, in order, the pairs that each candidate shares; `counts` says how many."""
    first, second = pairs.first[pair], pairs.second[pair]
    starts = counts.cumsum() - counts
    # Each candidate gets a stretch of its own in which to count its words.
    spans = np.maximum.reduceat(second, starts) - first[starts] + 1
    ends = spans.cumsum()
    shifts = ends - spans - first[starts]
    shift = shifts.repeat(counts)
    left, right = first + shift, second + shift
    uses = np.bincount(np.concatenate((left, right)))
    # Texts share stray pairs such as "of the" by chance. In a copy, pairs hang together.
    weaker = np.minimum(uses[left], uses[right])
    joined = weaker >= _USES
    shared = np.add.reduceat(joined, starts, dtype=np.intp)
    near = shared >= needed
    if not near.any():
        return None
    text = pairs.text[pair[starts]]
    firm = np.where(pairs.counts[text] > _LONG_PAIRS, _USES_IN_A_LONG_TEXT, _USES)
    bridges = weaker >= np.where(near, firm, len(pair) + 1).repeat(counts)
    bridged = np.zeros(len(uses), bool)
    bridged[left[bridges] + 1] = bridged[right[bridges] - 1] = True
    holes = (bridged & (uses == 0)).nonzero()[0]
    candidate = ends.searchsorted(holes, "right")
    words = holes - shifts[candidate]
    sure = _never_there(pairs.of_words(words), cell[candidate], tags, rows)
    return Copies(
        text=text[near],
        cell=cell[near],
        shared=shared[near],
        changes=np.bincount(candidate[sure], minlength=len(near))[near],
        changed=np.bincount(words[sure], minlength=len(pairs.text_of_word)),
    )


def _never_there(own: Ints, copies: Ints, tags: Ints, rows: Ints) -> Bools:
    """Whether each copy lacked the word with these pairs. `own` is as from `Pairs.of_words`.

    A common word also vanishes from an old copy, as other texts write over its pairs one by one.
    """
    there = rows[own, (copies[:, None] >> cells.TAG_SHIFT) % rows.shape[1]]
    written = (own >= 0) & (there >> cells.TAG_SHIFT == tags[own])
    writers = np.sort(np.where(written, there & _WRITER, 0))
    others = (writers[:, 1:] != writers[:, :-1]).sum(axis=1) + (writers[:, 0] > 0)
    count = (own >= 0).sum(axis=1)
    return np.asarray(count - others >= count.clip(1, _LEAST_MISSING))
