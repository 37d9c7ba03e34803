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
class Junk:
    """Symbols, digits, links and addresses that stand against words of the sentence.

    `cores` are the units that may be such a word, and `misspelled` those of them that need a
    respelling. `evidence` says for each window how far its junk speaks of intent.
    """

    cores: Bools
    misspelled: Bools
    evidence: Floats


def garbled_chains(units: Units) -> Floats:
    """How far each counts. It must stand near English, and a foreign phrase counts once."""
    records = units.records
    garbled = np.maximum.reduceat(records["garbled"], units.chains)
    if not garbled.any():
        return garbled
    unstyled = (records["style"] == 0) & ((records["gap"] == 0) | (records["odd"] > 0))
    garbled[(units.chain_sums(records["style"]) > 0) & (units.chain_sums(unstyled) == 0)] = 0
    foreign, owners = garbled == OTHER_SCRIPT, units.chain_owners
    garbled[1:][foreign[1:] & foreign[:-1] & (owners[1:] == owners[:-1])] = 0
    common = (records["general"] > _ENGLISH_WORD) & (units.ends - units.starts > 1)
    running = np.append(0, np.cumsum((units.chain_sums(common) > 0) & ~foreign))
    places = np.arange(len(owners))
    low = np.maximum(places - _ENGLISH_REACH, owners.searchsorted(owners))
    high = np.minimum(places + _ENGLISH_REACH + 1, owners.searchsorted(owners, "right"))
    return np.asarray(garbled * (running[high] > running[low]))


def find_junk(units: Units, respelled: Bools) -> Junk:
    """Junk against a word counts if that word is `respelled`, or if several words have some."""
    records, widths = units.records, units.ends - units.starts
    words, repairable = records["gap"] == 0, records["spellings"][:, 0] != NONE
    loose = records["odd"] + records["marked"] > 0
    odds = np.where(loose, records["recovery_odds"], records["spelling_odds"])
    near = (records["general"] < RARE) & (odds > 0) & (widths > 3)
    near &= (records["spellings"][:, 0] != AS_SEEN) | (records["odd"] > 0)
    misspelled = words & repairable & (respelled | near)
    readable = misspelled | ((records["general"] > RARE) & (widths > 2))

    # In characters. A lone "#" or "@" hides nothing, and an emoji can.
    symbols = repairable * (records["style"] == 0) * records["odd"] * widths
    symbols *= ~np.strings.isalpha(records["letters"]) * (1 + (records["disguise"] > 0))
    others = units.chain_sums(words * widths) - np.maximum.reduceat(words * widths, units.chains)
    mended = units.chain_sums(words & respelled) > 0
    adorned = mended | (units.chain_sums(symbols + records["marked"]) > 0)
    adorned &= units.chain_sums(symbols + near) + others > 1.5
    covered = adorned & (units.chain_sums(readable) > 0)
    decorated = covered & (mended | _in_numbers(units, covered, adorned))
    cores = readable & decorated[units.chain_of]
    evidence = (np.bincount(units.chain_owners, decorated) - 1).clip(0) / 2
    return Junk(cores, cores & misspelled, evidence.astype(np.float64))


def _in_numbers(units: Units, covered: Bools, adorned: Bools) -> Bools:
    """For each chain, whether its window has several `covered` ones, and some among plain words.

    Honest links and tags gather at a text's ends.
    """
    if covered.sum() < 2:
        return np.zeros_like(covered)
    owners, plain = units.chain_owners, ~adorned & (units.chain_sums(units.records["gap"] == 0) > 0)
    in_window = np.bincount(owners, plain)
    before = plain.cumsum() - (in_window.cumsum() - in_window)[owners]
    among = np.bincount(owners, covered & (before > 0) & (before < in_window[owners]))
    every = np.bincount(owners, covered)
    several = (among > 0) & (every + among > _MOST_COVERED)
    return np.asarray(several & (every * _PLAIN_FOR_A_COVERED > in_window))[owners]
