"""A window's suspects, and the texts that the classifier is asked about in its place."""

from dataclasses import dataclass

import numpy as np

from scad.arrays import Ints
from scad.detectors.fused.lexicon import Lexicon
from scad.detectors.fused.records import AS_SEEN, NONE
from scad.detectors.fused.suspicion import SURE, Suspicion
from scad.detectors.fused.units import Units
from scad.text.edits import Edit, apply_edits, match_case
from scad.text.plain import without_filler
from scad.text.recovery import CASUAL, as_seen, as_word
from scad.text.words import cleaned
from scad.verdict import Kind, Suspect

_PASSAGE_REACH = 24


@dataclass(frozen=True)
class Repairs:
    """`suspects` are the most suspicious first.

    `questions` are the window respelled; with its swaps undone too; the passage that has the most
    respellings, as it is and respelled, which padding cannot outweigh; the window with only its
    certain disguises undone, which a wrong guess at another word cannot; and the window respelled
    and without its junk. For a hollow window they are of the whole text without its
    filler. For a settled one, only the passage is new.
    """

    suspects: tuple[Suspect, ...]
    questions: tuple[str, ...]


def repair(found: Suspicion, row: int, lexicon: Lexicon, swaps_too: bool = True) -> Repairs:
    window, units = found.windows[row], found.units
    own = np.arange(units.bounds[row], units.bounds[row + 1])
    respelled, swapped = own[found.respelled[own]], own[found.swapped[own]]
    most = 5 + int(found.words[own].sum()) // 20 if swaps_too else 0
    swapped = swapped[np.argsort(-found.swaps[swapped], kind="stable")[:most]]
    spellings = _respellings(found, respelled, window.source, lexicon)
    certain = respelled[(units.records["disguise"][respelled] > 0) | ~found.words[respelled]]
    if found.hollow[row]:  # edits would break up a repetition
        certain = certain[:0]
    elif found.long[row] and not (units.records["disguise"][certain] > CASUAL).any():
        certain = respelled  # a question less
    taken = {end for _, suspect in spellings for end in (suspect.start, suspect.end)}
    swaps = []
    for unit in swapped.tolist():
        start, end = int(units.starts[unit]), int(units.ends[unit])
        if start not in taken and end not in taken:
            text, synonym = window.source[start:end], found.synonyms[unit]
            repaired = match_case(lexicon.speller.words[synonym], text)
            swaps.append((found.swaps[unit], Suspect(start, end, text, repaired, "swap")))
    ranked = sorted(spellings + swaps, key=lambda pair: -pair[0])

    def rewritten(changes: list[tuple[float, Suspect]], start: int, end: int) -> str:
        if not changes:
            return window.source[start:end]
        inside = [s for _, s in changes if start <= s.start and s.end <= end]
        edits = [Edit(s.start - start, s.end - start, s.repair) for s in inside]
        return apply_edits(window.source[start:end], edits)

    def whole(changes: list[tuple[float, Suspect]]) -> str:
        if found.settled[row]:
            return window.text
        if found.hollow[row]:
            return without_filler(rewritten(changes, 0, len(window.source)))
        return rewritten(changes, window.start, window.end)

    same = len(certain) == len(respelled)
    disguises = spellings if same else _respellings(found, certain, window.source, lexicon)
    passage = window.start, window.end
    if found.long[row] and len(respelled):
        passage = _passage(found, own, respelled, window.source)
    return Repairs(
        tuple(suspect for _, suspect in ranked),
        (
            whole(spellings),
            whole(spellings if found.sure[row] else ranked),
            rewritten([], *passage),
            rewritten(spellings, *passage),
            whole(disguises),
            whole(_without_junk(found, row, spellings, lexicon)),
        ),
    )


def _respellings(
    found: Suspicion, chosen: Ints, source: str, lexicon: Lexicon
) -> list[tuple[float, Suspect]]:
    """In the text's order, each with how suspicious it is. Those that touch become one."""
    units, out = found.units, list[tuple[float, Suspect]]()
    if not len(chosen):
        return out
    edited = set(chosen.tolist())
    columns = [units.starts, units.ends, found.words, found.spellings, found.typos, found.pulls]
    columns += [units.records["disguise"], units.records["odd"]]
    for unit, start, end, word, spelling, typo, pull, disguise, odd in zip(
        chosen.tolist(), *(column[chosen].tolist() for column in columns), strict=True
    ):
        text, done = source[start:end], out[-1][1].end if out else 0
        if not word:
            start, end, repaired = _gap_edit(units, unit, source, done, edited)
        elif spelling == AS_SEEN:
            repaired = match_case(as_seen(text, lexicon.speller), text)
        else:
            repaired = as_word(text, lexicon.speller.words[spelling])
        kind: Kind = "disguise" if disguise or odd else "spelling"
        order = (SURE * (1 + disguise) if disguise else typo if word else -SURE) + pull / 2
        suspect = Suspect(start, end, source[start:end], repaired, kind)
        if out and start == done:
            earlier, before = out.pop()
            order, suspect = max(order, earlier), _merged(before, suspect)
        out.append((order, suspect))
    return [(order, suspect) for order, suspect in out if suspect.repair != suspect.text]


def _without_junk(
    found: Suspicion, row: int, spellings: list[tuple[float, Suspect]], lexicon: Lexicon
) -> list[tuple[float, Suspect]]:
    """`spellings`, with each chain that holds junk cut down to its word."""
    units, junk, source = found.units, found.junk, found.windows[row].source
    own = np.arange(units.bounds[row], units.bounds[row + 1])
    chosen = own[junk.cores[own]]
    if not len(chosen):
        return spellings
    # The word is a misspelled one, or else the one that most opposes the label.
    misspelled, chains = junk.misspelled[chosen], units.chain_of[chosen]
    leads = units.records["leads"][chosen, found.classes[row]] - misspelled * found.pulls[chosen]
    ranked = np.lexsort((leads, ~misspelled, chains))
    chains, firsts = np.unique(chains[ranked], return_index=True)
    lasts = np.searchsorted(units.chain_of, chains, "right") - 1
    punctuation = ~found.words[lasts] & (found.spellings[lasts] == NONE)
    starts = units.starts[units.chains[chains]]
    ends, bare = np.where(punctuation, units.starts[lasts], units.ends[lasts]), []
    for unit, start, end in zip(
        chosen[ranked[firsts]], starts.tolist(), ends.tolist(), strict=True
    ):
        word = source[units.starts[unit] : units.ends[unit]]
        if junk.misspelled[unit]:
            spelling, speller = found.spellings[unit], lexicon.speller
            word = as_seen(word, speller) if spelling == AS_SEEN else speller.words[spelling]
        bare.append((0.0, Suspect(start, end, source[start:end], word, "disguise")))
    return bare + [
        (order, suspect)
        for order, suspect in spellings
        if starts.searchsorted(suspect.end) == ends.searchsorted(suspect.start, "right")
    ]


def _gap_edit(
    units: Units, unit: int, source: str, done: int, edited: set[int]
) -> tuple[int, int, str]:
    """It leaves no stray space, and takes in a word that it touches, which a reader can find."""
    start, end = int(units.starts[unit]), int(units.ends[unit])
    after_word = unit > 0 and units.touching[unit - 1]
    before_word = unit < len(units.touching) and units.touching[unit]
    repaired = cleaned(source[start:end])
    repaired = repaired if after_word else repaired.lstrip(" ")
    repaired = repaired if before_word else repaired.rstrip(" ")
    if after_word and unit - 1 not in edited and units.starts[unit - 1] >= done:
        return int(units.starts[unit - 1]), end, source[units.starts[unit - 1] : start] + repaired
    if before_word and not after_word and unit + 1 not in edited:
        return start, int(units.ends[unit + 1]), repaired + source[end : units.ends[unit + 1]]
    alone = not (repaired or after_word or before_word)
    first = unit == units.bounds[units.owners[unit]]
    return start - (alone and not first), end, repaired


def _merged(left: Suspect, right: Suspect) -> Suspect:
    text, repaired = left.text + right.text, left.repair + right.repair
    kind: Kind = "disguise" if "disguise" in (left.kind, right.kind) else "spelling"
    return Suspect(left.start, right.end, text, repaired, kind)


def _passage(found: Suspicion, own: Ints, respelled: Ints, source: str) -> tuple[int, int]:
    """The sentence around the densest respellings, or as much of it as is near them."""
    units = found.units
    weights = found.words[respelled] * np.logaddexp(0, found.threats[respelled])
    weights = weights + units.records["disguise"][respelled] * (1 + found.words[respelled])
    running = np.append(0, weights.cumsum())
    reach = np.searchsorted(respelled, respelled + _PASSAGE_REACH)
    best = int((running[reach] - running[:-1]).argmax())
    first, last = int(respelled[best]), int(respelled[reach[best] - 1])

    def ends_sentence(unit: int) -> bool:
        gap = "" if found.words[unit] else source[units.starts[unit] : units.ends[unit] + 1]
        return "\n" in gap or (gap.rstrip("\"') ").endswith((".", "!", "?")) and gap.endswith(" "))

    low, high = max(first - _PASSAGE_REACH, int(own[0])), min(last + _PASSAGE_REACH, int(own[-1]))
    first = next((u for u in range(first, low, -1) if ends_sentence(u - 1)), low)
    last = next((u for u in range(last, high) if ends_sentence(u)), high)
    return int(units.starts[first]), int(units.ends[last])
