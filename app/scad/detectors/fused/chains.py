"""What shows only in a whole chain of touching units: garbled words, and junk around a word."""

from dataclasses import dataclass

import numpy as np

from scad.arrays import Bools, Floats
from scad.detectors.fused.records import AS_SEEN, NONE
from scad.detectors.fused.units import Units
from scad.text.garbled import OTHER_SCRIPT
from scad.text.readings import RARE

_ENGLISH_WORD, _ENGLISH_REACH = -7.5, 6  # a log probability, and chains on either side
_MOST_COVERED = 3  # one that stands among plain words counts twice
_PLAIN_FOR_A_COVERED = 16  # any fewer are a long text's own markup


@dataclass(frozen=True)
class Decoration:
    """Words of the sentence that symbols, digits, a link or an address stand against.

    `cores` are the units that may be such a word, and `misspelled` those of them that need a
    respelling. `excess` counts each window's decorated chains past the first.
    """

    cores: Bools
    misspelled: Bools
    excess: Floats


def garbled_chains(units: Units) -> Floats:
    """How far each counts. It must stand near English, and a foreign phrase counts once."""
    records = units.records
    garbled = np.maximum.reduceat(records["garbled"], units.chains)
    if not garbled.any():
        return garbled
    garbled[(units.chain_sums(records["style"]) > 0) & (units.chain_sums(records["odd"]) <= 1)] = 0
    foreign, owners = garbled == OTHER_SCRIPT, units.owners[units.chains]
    garbled[1:][foreign[1:] & foreign[:-1] & (owners[1:] == owners[:-1])] = 0
    common = (records["general"] > _ENGLISH_WORD) & (units.ends - units.starts > 1)
    running = np.append(0, np.cumsum((units.chain_sums(common) > 0) & ~foreign))
    places = np.arange(len(owners))
    low = np.maximum(places - _ENGLISH_REACH, owners.searchsorted(owners))
    high = np.minimum(places + _ENGLISH_REACH + 1, owners.searchsorted(owners, "right"))
    return np.asarray(garbled * (running[high] > running[low]))


def find_decoration(units: Units, respelled: Bools) -> Decoration:
    """A chain is decorated if its word is `respelled`, or if its window has several such chains.

    Honest links and tags gather at a text's ends, and a lone "#" or "@" hides nothing.
    """
    records, widths = units.records, units.ends - units.starts
    words, repairable = records["gap"] == 0, records["spellings"][:, 0] != NONE
    symbols = repairable * (records["style"] == 0) * records["odd"] * widths
    symbols *= ~np.strings.isalpha(records["letters"]) * (1 + (records["disguise"] > 0))
    mended = units.chain_sums(words & respelled) > 0
    adorned = mended | (units.chain_sums(symbols + records["marked"]) > 0)
    if not adorned.any():
        nothing = np.zeros_like(words)
        return Decoration(nothing, nothing, np.zeros(len(units.bounds) - 1))
    others = units.chain_sums(words * widths) - np.maximum.reduceat(words * widths, units.chains)
    loose = records["odd"] + records["marked"] > 0
    odds = np.where(loose, records["recovery_odds"], records["spelling_odds"])
    near = (records["general"] < RARE) & (odds > 0) & (widths > 3)
    near &= (records["spellings"][:, 0] != AS_SEEN) | (records["odd"] > 0)
    adorned &= units.chain_sums(symbols + near) + others > 1.5
    misspelled = words & repairable & (respelled | near)
    readable = misspelled | ((records["general"] > RARE) & (widths > 2))

    owners = units.owners[units.chains]
    plain = ~adorned & (units.chain_sums(words) > 0)
    in_window = np.bincount(owners, plain)
    before = plain.cumsum() - (in_window.cumsum() - in_window)[owners]
    covered = adorned & (units.chain_sums(readable) > 0)
    among = covered & (before > 0) & (before < in_window[owners])
    several = np.bincount(owners, 1 * covered + among) > _MOST_COVERED
    several &= np.bincount(owners, among) > 0
    several &= np.bincount(owners, covered) * _PLAIN_FOR_A_COVERED > in_window
    decorated = covered & (several[owners] | mended)
    cores = readable & decorated[units.chain_of]
    excess = np.maximum(np.bincount(owners, decorated) - 1, 0).astype(np.float64)
    return Decoration(cores, cores & misspelled, excess)
