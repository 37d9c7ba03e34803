"""What the probe learns from: honest texts with some words edited."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch

from scad.arrays import Floats, Ints
from scad.attacks.words import WordCandidates, make_edits
from scad.classifier.model import Classifier
from scad.detectors.fused.features import probe_inputs
from scad.detectors.fused.lexicon import Lexicon
from scad.detectors.fused.units import UnitReader
from scad.fitting.fused import noise
from scad.fitting.fused.tampering import DISGUISES, MANGLED, MISSPELLINGS, support_of
from scad.progress import bar
from scad.text.edits import apply_edits, edited_spans

_WORDS_AN_EDIT = 5
_SWAP_WEIGHT = 4  # swaps are the harder to see
_MANGLED_WEIGHT = 1.5
_NOISE = {"style": noise.with_style, "foreign": noise.foreign}
_NOISE_WEIGHT = 0.45
_WITH_EXTRAS = 0.12
_RECASED_TEXTS, _RECASED_WORDS = 0.3, 0.35
_BEST_AIM = 5.0  # how far a word's lead, in standard deviations, can outweigh chance
_CHUNK = 256


@dataclass(frozen=True)
class UnitExamples:
    """The probe's `rows`, `targets` (n, 2) for misspelled and swapped, and each row's text."""

    rows: Floats
    targets: Floats
    owners: Ints


@dataclass(frozen=True)
class Edited:
    text: str
    spans: Sequence[tuple[int, int]] = ()
    swapped: bool = False


def edit_texts(
    texts: Sequence[str],
    classes: Ints,
    lexicon: Lexicon,
    tamperings: Mapping[str, WordCandidates],
    seed: int,
) -> list[Edited]:
    """Misspells words at random, swaps them as an attacker would, or adds honest noise.

    Some edited texts get honest extras too.
    """
    rng, support = random.Random(seed), support_of(lexicon)
    swaps = tamperings.keys() - {*MISSPELLINGS, DISGUISES, MANGLED}
    weights = {kind: _SWAP_WEIGHT if kind in swaps else 1.0 for kind in tamperings}
    weights |= {MANGLED: _MANGLED_WEIGHT} | dict.fromkeys(_NOISE, _NOISE_WEIGHT)
    edited = []
    for text, predicted in zip(texts, classes.tolist(), strict=True):
        (kind,) = rng.choices(list(weights), list(weights.values()))
        if kind in _NOISE:
            edited.append(Edited(_NOISE[kind](text, rng)))
            continue
        count = 1 + rng.randint(0, text.count(" ") // _WORDS_AN_EDIT)
        count += 0 if kind in swaps else rng.choice([0, 0, 1, 3])
        aim = rng.uniform(0, _BEST_AIM) if kind in swaps else 0.0
        edits = make_edits(text, tamperings[kind], count, rng, partial(support, predicted, aim))
        every = sorted(edits + (noise.extras(text, rng) if rng.random() < _WITH_EXTRAS else []))
        spans = [s for s, edit in zip(edited_spans(every), every, strict=True) if edit in edits]
        edited.append(Edited(apply_edits(text, every), spans, kind in swaps))
    return [replace(each, text=_recased(each.text, rng)) for each in edited]


def _recased(text: str, rng: random.Random) -> str:
    """Capitals on any word, edited or not, or an attacker could pass a typo off as a name."""
    if not text.isascii() or rng.random() > _RECASED_TEXTS:
        return text
    case = rng.choice([str.title, str.title, str.upper])
    return " ".join(case(w) if rng.random() < _RECASED_WORDS else w for w in text.split(" "))


def unit_examples(
    edited: Sequence[Edited], parts: Ints, lexicons: Sequence[Lexicon], classifier: Classifier
) -> UnitExamples:
    """Text i is read with lexicons[parts[i]], which has not counted it."""
    readers = list(map(UnitReader, lexicons))

    def read(chunk: Ints) -> tuple[Floats, Floats, Ints]:
        part, batch = parts[chunk[0]], [edited[number] for number in chunk]
        windows = [own[0] for own in classifier.split([each.text for each in batch])]
        states = classifier.run(windows, states=True, parallel=False).states
        units = readers[part].read([w.text for w in windows], [w.start for w in windows])
        inputs = np.hstack(probe_inputs(units, windows, states, lexicons[part]))
        hits = np.zeros((len(units.owners), 2), np.float32)
        for each, first, stop in zip(batch, units.bounds, units.bounds[1:], strict=False):
            for begin, end in each.spans:
                inside = (units.starts[first:stop] < end) & (begin < units.ends[first:stop])
                hits[first:stop][inside, int(each.swapped)] = 1
        progress.update(len(chunk))
        rows = torch.as_tensor(inputs).half().numpy()  # NumPy's own cast is slow
        return rows, hits, chunk[units.owners]

    members = [np.flatnonzero(parts == part) for part in range(len(lexicons))]
    chunks = [own[at : at + _CHUNK] for own in members for at in range(0, len(own), _CHUNK)]
    with bar(len(edited), "Reading edited texts") as progress:
        found = classifier.across_lanes(read, chunks)
    return UnitExamples(*map(np.concatenate, zip(*found, strict=True)))
