"""The units of a batch of windows, as arrays. Each token and each character belongs to one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat

import numpy as np

from scad.arrays import Bools, Floats, Ints, Records
from scad.classifier.windows import Window
from scad.detectors.fused.lexicon import Lexicon
from scad.detectors.fused.records import MOST_ODDS, NO_ODDS, NONE, describe, record_type
from scad.text.recovery import DELIBERATE
from scad.text.spelling import LONGEST_WORD
from scad.text.words import fields

_REMEMBERED_BYTES = 16 * 2**20
_SPLIT = -4.0  # the log probability of a space inside a word
_MOST_JOINED = 6
_FRAGMENT_LETTERS, _FRAGMENT = 4, -8.0  # on average, and in log probability


@dataclass(frozen=True)
class Units:
    """Unit i is source[starts[i]:ends[i]] of window `owners[i]`, and is described by `records[i]`.

    Window w has the units from `bounds[w]` up to `bounds[w + 1]`.
    """

    records: Records
    owners: Ints
    starts: Ints
    ends: Ints
    bounds: Ints

    def any_in_window(self, chosen: Bools) -> Bools:
        return np.logical_or.reduceat(chosen, self.bounds[:-1])

    @cached_property
    def touching(self) -> Bools:
        """Whether each unit ends where the next begins."""
        return np.asarray((self.ends[:-1] == self.starts[1:]) & (np.diff(self.owners) == 0))

    @cached_property
    def chains(self) -> Ints:
        """The first unit of each chain: units that touch, with space around them."""
        return np.flatnonzero(np.append(True, ~self.touching))

    @cached_property
    def chain_of(self) -> Ints:
        return np.append(0, np.cumsum(~self.touching))

    @cached_property
    def chain_owners(self) -> Ints:
        return self.owners[self.chains]

    def chain_sums(self, values: Floats | Ints | Bools) -> Floats:
        """For each chain."""
        return np.asarray(np.bincount(self.chain_of, values), np.float64)


class UnitReader:
    """Remembers the records of recent fields. Threads may share one."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._type = record_type(lexicon.leads.shape[1])
        self._known: dict[str, bytes] = {}
        self._size = 0

    def read(self, texts: Sequence[str], origins: Sequence[int] | None = None) -> Units:
        """`origins` are where the texts start in their sources."""
        cut = list(map(fields, texts))
        every = list(chain.from_iterable(cut))
        blobs = self._look_up(every)
        records = np.frombuffer(bytearray().join(blobs), self._type)
        in_field = np.fromiter(map(len, blobs), np.int64, len(blobs)) // self._type.itemsize
        widths = np.fromiter(map(len, every), np.int64, len(every))
        owners = np.repeat(np.arange(len(texts)), list(map(len, cut)))
        sizes = np.fromiter(map(len, texts), np.int64, len(texts)) + 1
        shifts = sizes - sizes.cumsum() + (origins or 0)
        field_starts = np.repeat(widths.cumsum() - widths + shifts[owners], in_field)
        owners = np.repeat(owners, in_field)
        starts, ends = field_starts + records["start"], field_starts + records["end"]
        if joins := _joins(records, owners, starts, ends, self._lexicon):
            kept = np.ones(len(records), bool)
            for first, stop, place, odds in joins:
                records[first : first + 1] = _joined(
                    records[first:stop], place, odds, self._lexicon
                )
                ends[first], kept[first + 1 : stop] = ends[stop - 1], False
            records, owners, starts, ends = records[kept], owners[kept], starts[kept], ends[kept]
        return Units(
            records, owners, starts, ends, np.searchsorted(owners, np.arange(len(texts) + 1))
        )

    def _look_up(self, every: list[str]) -> list[bytes]:
        if self._size > _REMEMBERED_BYTES:
            self._known, self._size = {}, 0
        known = self._known
        if new := [field for field in dict.fromkeys(every) if field not in known]:
            records, owners = describe([field.removesuffix(" ") for field in new], self._lexicon)
            blob = records.tobytes()
            cuts = (np.searchsorted(owners, np.arange(len(new) + 1)) * records.itemsize).tolist()
            known.update(zip(new, map(blob.__getitem__, map(slice, cuts, cuts[1:])), strict=True))
            self._size += len(blob) + 4 * sum(map(len, new)) + 100 * len(new)
        return list(map(known.__getitem__, every))


def token_ranges(units: Units, windows: Sequence[Window]) -> tuple[Ints, Ints]:
    """Each unit's first token and the one after its last, among all the windows' tokens end to end.

    A token that spans several units counts in each. One for a space goes to the unit before, and
    a unit that the tokenizer dropped has none.
    """
    counts = np.array([len(window.offsets) for window in windows])
    limits = np.array([(window.start, window.end) for window in windows])
    widths = limits[:, 1] - limits[:, 0] + 2
    shifts = widths.cumsum() - widths - limits[:, 0]
    of_token = np.repeat(np.arange(len(windows)), counts)
    offsets = np.concatenate([window.offsets for window in windows])
    offsets = np.minimum(offsets, limits[of_token, 1:]) + shifts[of_token, None]
    offsets = np.maximum.accumulate(offsets, axis=0)
    owners, ends = units.owners, counts.cumsum()
    firsts = np.searchsorted(offsets[:, 1], units.starts + shifts[owners], "right")
    stops = np.searchsorted(offsets[:, 0], units.ends + shifts[owners])
    firsts[units.bounds[:-1]] = ends - counts
    stops = np.maximum(np.maximum(stops, firsts), np.append(firsts[1:], ends[-1]))
    sizes = np.array([(len(window), window.lead) for window in windows])
    specials = (sizes[:, 0].cumsum() - sizes[:, 0] + sizes[:, 1] - (ends - counts))[owners]
    return firsts + specials, stops + specials


def token_means(firsts: Ints, stops: Ints, values: Floats) -> Floats:
    """Of `values` (tokens, k) for each unit. One with no token takes the next."""
    means = values[np.minimum(firsts, len(values) - 1)]
    several = np.flatnonzero(stops - firsts > 1)
    counts = (stops - firsts)[several]
    pointers = counts.cumsum() - counts
    tokens = np.repeat(firsts[several] - pointers, counts) + np.arange(counts.sum())
    means[several] = np.add.reduceat(values[tokens], pointers) / counts[:, None]
    return np.asarray(means)


def _joins(
    records: Records, owners: Ints, starts: Ints, ends: Ints, lexicon: Lexicon
) -> list[tuple[int, int, int, float]]:
    """Runs of neighbours that are likelier one listed word: first, stop, its place and its odds."""
    letters, index = records["letters"], lexicon.speller.index
    lengths = np.strings.str_len(letters) * (letters != b"n't")  # as corpora write "ca n't"
    linked = (owners[1:] == owners[:-1]) & (starts[1:] > ends[:-1])
    linked &= (lengths[1:] > 0) & (lengths[:-1] > 0)
    alone = np.where(records["disguise"] > 0, records["recovered"], records["log_probability"])
    alone -= _SPLIT * records["style"]  # it is a word as it stands
    apart = np.append(0, alone.cumsum(dtype=np.float64))
    found: list[tuple[float, int, int, int]] = []
    firsts = np.flatnonzero(linked)
    spelled, sizes = letters[firsts], lengths[firsts]
    for count in range(2, _MOST_JOINED + 1):
        spelled = np.strings.add(spelled, letters[firsts + count - 1])
        sizes = sizes + lengths[firsts + count - 1]
        chances = apart[firsts + count] - apart[firsts] - _SPLIT + (count - 2) / 2
        words = b"\n".join(spelled.tolist()).decode().split("\n")
        places = np.fromiter(map(index.get, words, repeat(-1)), np.int64, len(firsts))
        odds = lexicon.log_probabilities[places] - chances
        found += [
            (odds[row], firsts[row], firsts[row] + count, places[row])
            for row in np.flatnonzero((places >= 0) & (odds >= 0))
        ]
        going = (chances < _FRAGMENT * count - _SPLIT) & (sizes <= _FRAGMENT_LETTERS * count)
        going &= np.append(linked, False)[firsts + count - 1] & (sizes < LONGEST_WORD)
        firsts, spelled, sizes = firsts[going], spelled[going], sizes[going]
        if not len(firsts):
            break
    joins, taken = [], set[int]()
    for chance, first, stop, place in sorted(found, reverse=True):
        if taken.isdisjoint(range(first, stop)):
            taken.update(range(first, stop))
            joins.append((first, stop, place, chance))
    return joins


def _joined(parts: Records, place: int, odds: float, lexicon: Lexicon) -> Records:
    record = parts[[parts["log_probability"].argmin()]]
    leads = parts["leads"].sum(axis=0)
    disguised = len(parts) > 2 and odds > MOST_ODDS
    values = {
        **dict.fromkeys(("spelling_odds", "recovery_odds"), min(odds, MOST_ODDS)),
        "recovered": lexicon.log_probabilities[place] + _SPLIT,
        "original": lexicon.log_probabilities[place],
        "split": 1,
        "log_pieces": np.log(len(parts)),
        "disguise": DELIBERATE if disguised else parts["disguise"].max(),
        "style": 0,
        "garbled": parts["garbled"].max(),
        "leads": leads,
        "spellings": place,
        "pulls": leads - lexicon.leads[place],
        "synonyms": NONE,
        "synonym_odds": NO_ODDS,
        "swap_pulls": 0,
        "wrong_after": parts["wrong_after"][0],
    }
    for name, value in values.items():
        record[name] = value
    return record
