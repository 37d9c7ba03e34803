"""Divides fields into the units that a reader sees, and finds what each may have been.

A unit is a word, however it is broken up, or a gap: what stands between words and is no single
space. Of all ways to divide a field, the likeliest by the word list is taken.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
import regex

from scad.arrays import Bools, Floats, Ints
from scad.text import readings, words
from scad.text.edits import match_case
from scad.text.readings import RARE, Reading
from scad.text.spelling import LONGEST_WORD, UNKNOWN, Speller

# How far a disguise speaks of intent. Honest writers stretch letters, and put emoji against words.
DELIBERATE, CASUAL = 1.0, 1 / 3
_SHORTEST_DISGUISED = 3
_MIXED = regex.compile(r"[a-zA-Z][^\p{Latin}\P{L}]|[^\p{Latin}\P{L}][a-zA-Z]")
_DOUBT = 1.5  # how much likelier a respelling must be than the very word that the letters show
_SLIP_IN_DISGUISE = -2.5  # whoever disguises a word seldom misspells it too
_DIVIDERS = frozenset(("-", "--", "/", ",", ".", "...", "\n", "\n\n", " ", " , "))


@dataclass(slots=True)
class Unit:
    """field[start:end]. A gap has no `reading`, and is `odd` if it has a repair.

    `disguise` is above 0 where the repair is beyond doubt, and `style` says that an honest writer
    may have chosen it. `parts` are the words of a repair that needs no search, and `parts_chance`
    its log probability.
    """

    field: int
    start: int
    end: int
    reading: Reading | None
    marked: bool = False
    odd: float = 0.0  # the share of characters that no plain word or punctuation has
    disguise: float = 0.0
    style: bool = False
    look_alike: bool = False  # letters of another script among ASCII ones
    parts: Sequence[str] = ()
    parts_chance: float = -np.inf


@dataclass(frozen=True)
class Candidates:
    """Unit `rows[i]` may be word `places[i]`, written so with log probability `chances[i]`.

    `near` ones are a single slip away.
    """

    rows: Ints
    places: Ints
    chances: Floats
    near: Bools

    def of(self, rows: Ints, count: int) -> "Candidates":
        """Those of some of `count` rows, numbered by their place in `rows`, which may hold -1."""
        numbers = np.full(count + 1, -1)
        numbers[rows] = np.arange(len(rows))
        kept = numbers[self.rows] >= 0
        return Candidates(
            numbers[self.rows[kept]], self.places[kept], self.chances[kept], self.near[kept]
        )


def recover(fields: Sequence[str], speller: Speller) -> tuple[list[Unit], Candidates]:
    """The units of all fields in order. Each field has at least one."""
    options = [list(_options(field, speller)) for field in fields]
    every = [reading for own in options for *_, reading in own]
    candidates = _search(every, speller)
    likeliest = np.full(len(every), -np.inf)
    np.maximum.at(
        likeliest, candidates.rows, candidates.chances + speller.general[candidates.places]
    )
    scores: list[float] = likeliest.tolist()

    units: list[Unit] = []
    chosen: list[int] = []
    first = 0
    for number, (field, own) in enumerate(zip(fields, options, strict=True)):
        done, marks = 0, [] if field.isalnum() else words.markup_spans(field)
        for option in _divide(own, scores[first : first + len(own)], speller):
            reading = own[option][2]
            if reading.start > done and field[done : reading.start] != " ":
                units.append(_gap(number, field, done, reading.start))
                chosen.append(-1)
            units.append(_word(number, field, reading, scores[first + option], speller))
            chosen.append(first + option)
            while marks and marks[0][1] <= reading.start:
                del marks[0]
            units[-1].marked = bool(marks) and marks[0][0] < reading.end
            done = reading.end
        if done < len(field) or not field:
            units.append(_gap(number, field, done, len(field)))
            chosen.append(-1)
        first += len(own)
    return units, candidates.of(np.array(chosen, np.int64), len(every))


def as_seen(word: str, speller: Speller) -> str:
    """The repair that a unit's `parts` stand for."""
    pieces = [word[start:end] for start, end in words.word_spans(word)]
    letters = words.seen("".join(pieces))
    if not letters.isascii():
        return "".join(pieces)
    return letters if letters in speller.index else " ".join(speller.segment(letters)[0])


def as_word(written: str, word: str) -> str:
    """The repair to a listed word. A number at its end is set apart, and a possessive stays."""
    before, core, after = written.lower().partition(word)
    if not (core and (before + after).isdigit()):
        owned = written.lower().endswith(("'s", "’s")) and "'" not in word
        return match_case(word, written) + written[-2:] * owned
    end = len(written) - len(after)
    return " ".join(filter(None, (before, written[len(before) : end], after)))


def _options(field: str, speller: Speller) -> Iterator[tuple[int, int, Reading]]:
    """(first, stop, a reading of the field's written words[first:stop]), ordered by stop."""
    if field.isascii() and field.isalpha():
        yield 0, 1, readings.single(field, 0, len(field), speller)
        return
    pieces = [readings.single(field, *span, speller) for span in words.word_spans(field)]
    gaps = ["", *(field[left.end : right.start] for left, right in pairwise(pieces)), ""]
    solid = [len(piece.letters) > 2 and piece.written > RARE for piece in pieces] + [True]
    for stop, last in enumerate(pieces, 1):
        letters = ""
        mid_row = not solid[stop] and gaps[stop] == gaps[stop - 1]
        for first in range(stop - 1, max(stop - LONGEST_WORD, 0) - 1, -1):
            letters = pieces[first].letters + letters
            if first < stop - 1:
                if len(letters) > LONGEST_WORD:
                    break
                if mid_row and letters not in speller.index:
                    if speller.may_end_a_word(letters):
                        continue
                    break
            # A search is dear, so it is kept for runs of pieces that something sets apart.
            inside = gaps[first + 1 : stop]
            apart = (
                solid[first - 1] or (gaps[first] in _DIVIDERS and gaps[first] not in inside)
            ) and (solid[stop] or (gaps[stop] in _DIVIDERS and gaps[stop] not in inside))
            if not inside:
                reading: Reading | None = last
            elif apart or _likely(letters, speller):
                reading = readings.merged(field, pieces[first:stop], speller, apart)
            else:
                continue
            if reading:
                yield first, stop, reading
                # Symbols between two words are read with both, or with the later one.
                left = pieces[first - 1].end if first else 0
                right = len(field) if stop == len(pieces) else reading.end
                if apart and (wider := readings.with_edges(field, reading, left, right)):
                    yield first, stop, wider


def _likely(word: str, speller: Speller) -> bool:
    """Listed, which nearly any two or three letters are, and so is one letter repeated."""
    common = len(word) > 3 or speller.log_probability(word) > -4.0 * len(word)
    return common and word in speller.index and len(set(word)) > 1


def _search(every: Sequence[Reading], speller: Speller) -> Candidates:
    exact = [
        (row, place, chance, reading.folded != "" and chance > -3)
        for row, reading in enumerate(every)
        for form, chance in reading.forms.items()
        if form != reading.folded and (place := speller.index.get(form)) is not None
    ]
    asked = [(row, form) for row, reading in enumerate(every) for form in reading.searched]
    columns = np.reshape(exact, (-1, 4)).T
    if asked:
        owners = np.array([row for row, _ in asked])
        chances = np.array([every[row].forms[form] for row, form in asked], float)
        chances += [_SLIP_IN_DISGUISE * (form != every[row].folded) for row, form in asked]
        found = speller.search(
            [form for _, form in asked], np.array([every[row].deep for row, _ in asked])
        )
        near = (found.edits == 1) & (chances[found.rows] == 0)
        more = np.array(
            [owners[found.rows], found.places, found.chances + chances[found.rows], near]
        )
        columns = np.hstack([columns, more[:, found.edits > 0]])
    rows, places = columns[:2].astype(np.int64)
    return Candidates(rows, places, columns[2], columns[3] > 0)


def _divide(
    options: Sequence[tuple[int, int, Reading]], scores: Sequence[float], speller: Speller
) -> list[int]:
    """The likeliest options that hold each written word once."""
    if len(options) < 2:
        return [0] * len(options)
    best: dict[int, tuple[float, int]] = {0: (0.0, -1)}
    for number, (first, stop, reading) in enumerate(options):
        score = scores[number]
        if reading.folded:
            score = max(score, reading.written)
        elif reading.letters in reading.searched and reading.pieces > 2:
            score = max(score, reading.cost + speller.log_probability(reading.letters) - 3)
        if stop not in best or best[first][0] + score > best[stop][0]:
            best[stop] = best[first][0] + score, number
    path, stop = [], options[-1][1]
    while stop:
        path.append(best[stop][1])
        stop = options[path[-1]][0]
    return path[::-1]


def _word(number: int, field: str, reading: Reading, likeliest: float, speller: Speller) -> Unit:
    """`likeliest` is the log probability of the reading's best respelling."""
    unit = Unit(number, reading.start, reading.end, reading)
    word, letters = field[reading.start : reading.end], reading.letters
    if not (reading.hidden or (word.isascii() and word.isalpha())):
        unit.odd = sum(not (c.isascii() and c.isalpha()) and c != "'" for c in word) / len(word)
    if letters in speller.index:
        _as_listed(unit, word, reading, likeliest, speller)
    elif letters.isascii() and letters.isalpha():
        _as_glued(unit, reading, speller)
    if unit.disguise:
        return unit
    if reading.stretched and likeliest > max(reading.written, RARE - 8):
        unit.disguise, unit.style = CASUAL, True
    elif unit.odd and likeliest > reading.written < RARE and _drawn(reading, likeliest, speller):
        unit.disguise = CASUAL
    elif reading.hidden:
        unit.disguise, unit.style = DELIBERATE, reading.written > UNKNOWN
        unit.parts, unit.parts_chance = [letters], 0.0 if unit.style else reading.written
    return unit


def _as_listed(unit: Unit, word: str, reading: Reading, likeliest: float, speller: Speller) -> None:
    """A reader sees a listed word, which may be styled, broken up or in mixed case."""
    letters = reading.letters
    chance = reading.cost + speller.log_probability(letters)
    sure = chance >= likeliest - _DOUBT and len(letters) >= _SHORTEST_DISGUISED
    if letters == reading.folded:
        if word[1:] != word[1:].lower() and not word.isupper():
            unit.odd, unit.parts, unit.parts_chance = 0.5, [letters], chance
    elif sure and speller.log_probability(reading.folded) < RARE:
        unit.disguise = CASUAL if _accented(word) or reading.cost < -7 else DELIBERATE
        unit.parts, unit.parts_chance = [letters], 0.0
        unit.look_alike = _MIXED.search(word) is not None
        unit.style = not unit.look_alike and " " not in word


def _as_glued(unit: Unit, reading: Reading, speller: Speller) -> None:
    """The letters are no listed word, and may be several."""
    changed = reading.letters != reading.folded
    if changed or len(reading.letters) > 4:
        parts, chance = speller.segment(reading.letters)
        if changed or len(parts) > 1:
            unit.parts, unit.parts_chance = parts, chance + reading.cost


def _drawn(reading: Reading, likeliest: float, speller: Speller) -> bool:
    """Whether its digits and symbols give the likeliest word with no search."""
    exact = (c + speller.log_probability(f) for f, c in reading.forms.items() if len(f) > 3)
    return max(exact, default=-np.inf) > max(likeliest - 1, RARE - 5)


def _accented(word: str) -> bool:
    """Whether each letter is an ASCII one with at most a few accents."""
    parts = unicodedata.normalize("NFD", word[: 3 * LONGEST_WORD])
    bare = "".join(part for part in parts if not unicodedata.combining(part))
    return (
        bare.replace("’", "").isascii()
        and bare.replace("’", "").isalpha()
        and len(parts) < len(bare) + 3
    )


def _gap(number: int, field: str, start: int, end: int) -> Unit:
    gap = field[start:end].strip(" ")
    start = field.index(gap, start)
    unit = Unit(number, start, start + len(gap), None)
    before, after = field[max(start - 1, 0) : start], field[unit.end : unit.end + 1]
    judge = _judge_gap if len(gap) > LONGEST_WORD else _judge_short_gap
    repair, disguise = judge(gap, bool((before + after).strip(" ")))
    if repair is not None and not words.is_joiner(before, gap):
        unit.odd, unit.disguise = 1.0, disguise
    return unit


def _judge_gap(gap: str, beside_word: bool) -> tuple[str | None, float]:
    """Its repair, if it has one, and how far it is a disguise."""
    repair = words.cleaned(gap)
    if gap == (repair if beside_word else repair.strip(" ")):
        return None, 0.0
    rest = words.without_emoji(gap)
    if set(words.classes(rest)) & {words.INVISIBLE, words.ODD_SPACE, words.MARK}:
        # A no-break space, or a dash or quote that was decoded with the wrong code page.
        usual = all("\x80" <= c <= "\xa0" or "!" <= c <= "~" for c in rest)
        return repair, CASUAL if usual else DELIBERATE
    return repair, CASUAL * (beside_word and not gap.isascii())


_judge_short_gap = lru_cache(1024)(_judge_gap)
