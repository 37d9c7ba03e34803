"""What the probe makes of each unit of a batch, and which units to repair."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scad.arrays import Bools, Floats, Ints
from scad.classifier.model import Encoding
from scad.classifier.windows import Window
from scad.detectors.confidence import margins
from scad.detectors.fused.chains import Junk, find_junk
from scad.detectors.fused.features import probe_inputs
from scad.detectors.fused.lexicon import Lexicon
from scad.detectors.fused.networks import Probe
from scad.detectors.fused.records import NONE
from scad.detectors.fused.units import UnitReader, Units
from scad.text.plain import without_filler
from scad.text.readings import RARE
from scad.text.recovery import DELIBERATE

SURE = 6.0  # the probe's log odds are clipped to ± this
_STATES_TRUSTED = 0.7  # by this much they may clear a word that its features accuse
_HOLLOW = 0.9
_SHORT_UNITS = 48
_WARM_WORDS = 16_000
_LEAST_SETTLED = 2.5  # the margin of a settled window that has nothing to respell
_A_RESPELLING = 0.3  # what each respelling adds to that, beside its pull
_PULL_DOUBT = 1.5  # how many times its pull a respelling may really move the margin
_TYPO_BAR, _SWAP_BAR, _GAP_BAR = -1.0, -2.1, 0.0


@dataclass(frozen=True)
class Suspicion:
    """For each window its `classes`, its `margins`, and their `ranks` among honest traffic's.

    The rest has a row a unit: the log odds of a misspelling and of a swap; the `spellings` and
    their `pulls` for the window's class; and the `threats`, which add the pull to the odds.
    """

    windows: Sequence[Window]
    units: Units
    classes: Ints
    margins: Floats
    ranks: Floats
    words: Bools
    typos: Floats
    swaps: Floats
    spellings: Ints
    pulls: Floats
    threats: Floats

    def for_class(self, name: str) -> Floats:
        return _for_class(self.units, self.classes, name)

    @cached_property
    def hollow(self) -> Bools:
        """For each window, whether filler in it may have pushed the text past the label's reach."""
        return np.array(
            [
                w.truncates and len(without_filler(w.text)) < _HOLLOW * len(w.text)
                for w in self.windows
            ]
        )

    @cached_property
    def respelled(self) -> Bools:
        records = self.units.records
        # A pull alone must not turn "pity" into "city".
        odd = (records["general"] < RARE) | (self.typos > 1.5 * _TYPO_BAR)
        misspelled = odd & (np.maximum(self.typos, self.threats) > _TYPO_BAR)
        chosen = np.where(self.words, misspelled & (self.typos > self.swaps), self.typos > _GAP_BAR)
        chosen = (self.spellings != NONE) & (chosen | (records["disguise"] > 0))
        # What stands against a respelled word goes with it.
        beside = _beside(chosen & self.words, self.units.touching)
        return np.asarray(chosen | (beside & ~self.words & (self.spellings != NONE)))

    @cached_property
    def junk(self) -> Junk:
        return find_junk(self.units, self.respelled)

    @cached_property
    def settled(self) -> Bools:
        """For each window, whether it is long, and surer than its respellings could undo.

        Such a window is dear to ask about again, and by the lexicon's estimate would not turn.
        """
        if not self.long.any():
            return self.long
        units = self.units
        # A gap's repair gives the classifier back the word that it stands against.
        freed = _beside(self.respelled & ~self.words, units.touching) * -self.for_class("leads")
        at_stake = _PULL_DOUBT * np.maximum(self.respelled * self.pulls, freed).clip(0)
        at_stake += _A_RESPELLING * self.respelled
        at_stake[units.records["disguise"] == DELIBERATE] = np.inf
        reach = _LEAST_SETTLED + np.add.reduceat(at_stake, units.bounds[:-1])
        return np.asarray(self.long & (self.margins > reach) & ~self.hollow)

    @cached_property
    def sure(self) -> Bools:
        """For each window, whether it is long, and surer than a search for swaps leaves one."""
        return np.asarray(self.long & (self.margins > _LEAST_SETTLED))

    @cached_property
    def long(self) -> Bools:
        return np.diff(self.units.bounds) > _SHORT_UNITS

    @cached_property
    def synonyms(self) -> Ints:
        return self.for_class("synonyms").astype(np.int64)

    @cached_property
    def swapped(self) -> Bools:
        return np.asarray((self.synonyms != NONE) & (self.swaps > _SWAP_BAR) & ~self.respelled)


@dataclass(frozen=True)
class Inspector:
    """`margins` are evenly spaced quantiles of the classifier's lead on honest traffic."""

    lexicon: Lexicon
    probe: Probe
    margins: Floats

    @cached_property
    def _reader(self) -> UnitReader:
        return UnitReader(self.lexicon)

    def warm_up(self) -> None:
        """Reads the honest texts' commonest words, so that the first requests need not."""
        counts, words = self.lexicon.counts, self.lexicon.speller.words
        common = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _WARM_WORDS)]
        for some in np.array_split(common, len(common) // 1024 + 1):
            self._reader.read([" ".join(words[place] for place in some.tolist())])

    def inspect(self, windows: Sequence[Window], encoding: Encoding) -> Suspicion:
        """`encoding` has the states after the probe's projection."""
        units = self._reader.read([w.text for w in windows], [w.start for w in windows])
        odds = self.probe(*probe_inputs(units, windows, encoding.states, self.lexicon))
        typos, swaps, by_features = odds.clip(-SURE, SURE).astype(np.float64).T
        typos = np.maximum(typos, by_features - _STATES_TRUSTED)
        classes = encoding.classes
        leads = margins(encoding.logits, classes)
        ranks = np.interp(leads, self.margins, np.linspace(0, 1, len(self.margins)))
        words = units.records["gap"] == 0
        spellings = _for_class(units, classes, "spellings").astype(np.int64)
        # A matter of style counts only by what undoing it does to the label. So does a listed
        # word that looks odd to the classifier for what stands against it.
        records, touching = units.records, units.touching
        glued = ~words & (spellings != NONE)
        spared = (records["style"] > 0) | (_beside(glued, touching) & (records["general"] > RARE))
        typos = np.where(spared, -SURE, typos)
        pulls = _for_class(units, classes, "pulls")
        threatening = words & (spellings != NONE) & (typos > -SURE)
        threats = np.where(threatening, np.minimum(typos, 2) + pulls.clip(-3, 3), -np.inf)
        return Suspicion(
            windows, units, classes, leads, ranks, words, typos, swaps, spellings, pulls, threats
        )


def _beside(chosen: Bools, touching: Bools) -> Bools:
    beside = np.append(False, chosen[:-1] & touching)
    beside[:-1] |= chosen[1:] & touching
    return beside


def _for_class(units: Units, classes: Ints, name: str) -> Floats:
    return np.asarray(units.records[name][np.arange(len(units.owners)), classes[units.owners]])
