"""Describes a field's units by the lexicon, as one record each. No context is used."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from scad.arrays import Floats, Ints, Records
from scad.detectors.fused.lexicon import Lexicon
from scad.text.garbled import garbling
from scad.text.recovery import Candidates, Unit, recover
from scad.text.spelling import LONGEST_WORD, UNKNOWN

NO_ODDS, MOST_ODDS = -6.0, 12.0
# In place of a listed word, a spelling may be none or the unit as a reader sees it.
NONE, AS_SEEN = -1, -2
_LEAST_SYNONYM_MERIT = -1.0
_LONGEST_JOINED = 16
_GLIDES = ("eu", "one", "once", "uni")

TRAITS = (
    "log_probability",
    "general",
    "log_count",
    "listed",
    "spelling_odds",  # of the likeliest word one slip away, against the unit as written
    "synonym_odds",
    "log_length",
    "capitalised",
    "split",  # joined from several fields
    "gap",
    "marked",  # in a link, a handle or a tag
    "odd",
    "disguise",
    "style",
    "look_alike",
    "log_pieces",
    "recovery_odds",  # as `spelling_odds`, by any change
    "recovered",  # the log probability of the likeliest reading
    "original",  # that of its word alone, however far from what is written
)


@cache
def record_type(classes: int) -> np.dtype[Any]:
    """For each predicted class, `spellings` holds the likeliest right spelling and `pulls` how much
    that would lower the class's lead. `synonyms` holds the word that it was likeliest swapped for,
    and `swap_pulls` the pull of all its synonyms, on average.
    """
    numbers = [(name, np.int32) for name in ("start", "end", "place")]
    by_class = [(name, np.float32, (classes,)) for name in ("leads", "pulls", "swap_pulls")]
    return np.dtype(
        [
            *((name, np.float32) for name in TRAITS),
            ("garbled", np.float32),  # of the field that it starts
            *numbers,
            *by_class,
            *((name, np.int32, (classes,)) for name in ("spellings", "synonyms")),
            ("wrong_after", np.bool_, (2,)),  # "a" and "an"
            ("letters", f"S{_LONGEST_JOINED}"),
        ],
        align=True,
    )


def traits(records: Records) -> Floats:
    """(n, TRAITS), without a copy: they lead each record."""
    return records.view(np.float32).reshape(len(records), -1)[:, : len(TRAITS)]


def describe(fields: Sequence[str], lexicon: Lexicon) -> tuple[Records, Ints]:
    """The records of all fields' units, and the field of each."""
    units, candidates = recover(fields, lexicon.speller)
    index = lexicon.speller.index
    records = np.zeros(len(units), record_type(lexicon.leads.shape[1]))
    columns = zip(*(_as_written(unit, fields[unit.field], index) for unit in units), strict=True)
    for name, column in zip(_AS_WRITTEN, columns, strict=True):
        records[name] = column

    places = records["place"]
    listed = records["listed"] = places >= 0
    records["log_probability"] = np.where(listed, lexicon.log_probabilities[places], UNKNOWN)
    records["general"] = np.where(listed, lexicon.general[places], UNKNOWN)
    records["log_count"] = listed * np.log1p(lexicon.counts[places])
    records["leads"] = listed[:, None] * lexicon.leads[places]
    records["recovered"] = np.where(listed, records["log_probability"], records["recovered"])
    _add_spellings(records, candidates, lexicon)
    cleaned = records["gap"] * records["odd"] > 0
    records["spellings"][cleaned], records["recovery_odds"][cleaned] = AS_SEEN, 0
    for row, unit in enumerate(units):
        if unit.parts:
            _add_parts(records[row : row + 1], unit, lexicon)
    recovered = records["recovered"] + np.maximum(records["recovery_odds"], 0)
    records["recovered"] = np.maximum(recovered, UNKNOWN)
    as_written = records["recovery_odds"] < 0
    records["original"][as_written] = records["log_probability"][as_written]
    records["recovery_odds"] = np.minimum(records["recovery_odds"], MOST_ODDS)
    _add_synonyms(records, lexicon)
    owners = np.array([unit.field for unit in units])
    firsts = owners.searchsorted(np.arange(len(fields)))
    records["garbled"][firsts] = [garbling(field, lexicon.speller) for field in fields]
    return records, owners


_AS_WRITTEN = (
    *("start", "end", "place", "log_length", "capitalised", "gap", "marked", "odd", "disguise"),
    *("style", "look_alike", "log_pieces", "recovered", "wrong_after", "letters"),
)


def _as_written(unit: Unit, field: str, index: dict[str, int]) -> tuple[object, ...]:
    text, reading = field[unit.start : unit.end], unit.reading
    folded, letters = (reading.folded, reading.letters) if reading else ("", "")
    vowel = folded.startswith(("a", "e", "i", "o", "un")) and not folded.startswith(_GLIDES)
    return (
        unit.start,
        unit.end,
        index.get(folded, -1),
        math.log(min(len(text) or 1, LONGEST_WORD)),
        text.istitle(),
        reading is None,
        unit.marked,
        unit.odd,
        unit.disguise,
        unit.style,
        unit.look_alike,
        math.log(reading.pieces) if reading else 0.0,
        reading.written if reading else 0.0,
        (vowel, not folded.startswith(tuple("aeiouh"))),
        letters if letters.isascii() and len(letters) <= _LONGEST_JOINED else "",
    )


def _add_spellings(records: Records, candidates: Candidates, lexicon: Lexicon) -> None:
    chances = np.where(candidates.near, candidates.chances, candidates.chances + lexicon.far_prior)
    possible = np.isfinite(chances)
    rows, places = candidates.rows[possible], candidates.places[possible]
    near = candidates.near[possible]
    odds = chances[possible] + lexicon.log_probabilities[places] - records["log_probability"][rows]
    records["spelling_odds"] = _largest(odds[near], rows[near], len(records))
    as_written = records["log_probability"] - records["recovered"]
    records["recovery_odds"] = _largest(odds + as_written[rows], rows, len(records))
    best = _first_of_each(rows, odds)
    records["original"] = UNKNOWN
    records["original"][rows[best]] = lexicon.log_probabilities[places[best]]
    records["spellings"] = NONE
    for predicted, leads in enumerate(lexicon.leads[places].T):
        # An attacker picks the change that moves the label, which tells equal readings apart.
        best = _first_of_each(rows, odds - np.clip(leads / 2, np.where(near, -3, -1), 1))
        records["spellings"][rows[best], predicted] = places[best]
        records["pulls"][rows[best], predicted] = (
            records["leads"][rows[best], predicted] - leads[best]
        )


def _add_parts(record: Records, unit: Unit, lexicon: Lexicon) -> None:
    """The unit as seen, if no respelling is likelier."""
    index = lexicon.speller.index
    places = [index[part] for part in unit.parts if part in index]
    certain = unit.parts_chance == 0
    chance = unit.parts_chance + lexicon.far_prior
    odds = (lexicon.log_probabilities[places].sum() if certain else chance) - record["recovered"][0]
    rival = -np.inf if record["spellings"][0, 0] == NONE else record["recovery_odds"][0]
    if certain or odds > rival:
        record["spellings"] = AS_SEEN
        record["original"] = lexicon.log_probabilities[places].min(initial=0 if places else UNKNOWN)
        record["pulls"] = record["leads"] - lexicon.leads[places].sum(axis=0)
        record["recovery_odds"] = max(odds, NO_ODDS)


def _add_synonyms(records: Records, lexicon: Lexicon) -> None:
    places = records["place"]
    firsts = lexicon.starts[places]
    counts = np.where(places >= 0, lexicon.starts[places + 1] - firsts, 0)
    rows = np.repeat(np.arange(len(records)), counts)
    alike = lexicon.synonyms[(firsts - counts.cumsum() + counts)[rows] + np.arange(len(rows))]
    gains = lexicon.log_probabilities[alike] - records["log_probability"][rows]
    records["synonym_odds"] = _largest(gains, rows, len(records)) - np.log(counts + 1) / 2
    shares = np.exp(gains / 2)
    shares /= np.bincount(rows, shares, len(records))[rows]
    records["synonyms"] = NONE
    for predicted, pulls in enumerate((records["leads"][rows] - lexicon.leads[alike]).T):
        records["swap_pulls"][:, predicted] = np.bincount(rows, shares * pulls, len(records))
        merits = gains + lexicon.swap_aim * pulls
        best = _first_of_each(rows, merits)
        best = best[merits[best] > _LEAST_SYNONYM_MERIT]
        records["synonyms"][rows[best], predicted] = alike[best]


def _largest(odds: Floats, rows: Ints, count: int) -> Floats:
    largest = np.full(count, NO_ODDS)
    np.maximum.at(largest, rows, odds)
    return largest


def _first_of_each(rows: Ints, merits: Floats) -> Ints:
    """For each row that occurs, the index of its greatest merit."""
    largest = np.full(rows.max(initial=0) + 1, -np.inf)
    np.maximum.at(largest, rows, merits)
    best = np.flatnonzero(merits == largest[rows])
    return best[np.unique(rows[best], return_index=True)[1]]
