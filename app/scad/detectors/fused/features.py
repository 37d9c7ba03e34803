"""What the probe is told of each unit, beside its tokens' states."""

from collections.abc import Sequence

import numpy as np

from scad.arrays import Floats, Ints
from scad.classifier.windows import Window
from scad.detectors.fused.lexicon import Lexicon
from scad.detectors.fused.records import TRAITS, traits
from scad.detectors.fused.units import Units, token_means, token_ranges

CONTEXT = (
    "log_tokens",
    "unknown_token",
    "pair_before",  # how much more often than by chance honest texts have this word after the last
    "pair_after",
    "seen_before",
    "seen_after",
    "wrong_article",
    "neighbours",  # how like English the words around it are, once recovered
    "common_neighbours",
)
FEATURES = (*TRAITS, *CONTEXT)
_PAIR_PRIOR = 0.3
_REACH = 4
_USUAL_WORD, _COMMON_WORD = -7.0, -8.0


def probe_inputs(
    units: Units, windows: Sequence[Window], states: Floats, lexicon: Lexicon
) -> tuple[Floats, Floats]:
    """Each unit's mean of `states` (tokens, k), and its features (units, FEATURES)."""
    firsts, stops = token_ranges(units, windows)
    features = np.zeros((len(firsts), len(FEATURES)), np.float32)
    features[:, : len(TRAITS)] = traits(units.records)
    ids = np.concatenate([window.ids for window in windows])
    unknown = np.append(0, np.cumsum(ids == windows[0].unknown_id))
    features[:, len(TRAITS)] = np.log(np.maximum(stops - firsts, 1))
    features[:, len(TRAITS) + 1] = unknown[stops] > unknown[firsts]
    words = np.flatnonzero(units.records["gap"] == 0)
    features[words, len(TRAITS) + 2 :] = _company(units, words, lexicon)
    return token_means(firsts, stops, states), features


def _company(units: Units, words: Ints, lexicon: Lexicon) -> Floats:
    """A swap leaves the words around it as they were, such as the "an" before "awful"."""
    records, owners = units.records, units.owners[words]
    out = np.zeros((len(words), len(CONTEXT) - 2), np.float32)
    together = owners[1:] == owners[:-1]
    seen, expected = lexicon.pair_support(records["place"][words])
    out[1:, 0] = out[:-1, 1] = together * np.log((seen + _PAIR_PRIOR) / (expected + _PAIR_PRIOR))
    out[1:, 2] = out[:-1, 3] = together & (seen > 0)
    articles = records["letters"][words[:-1], None] == [b"a", b"an"]
    out[1:, 4] = together & (articles & records["wrong_after"][words[1:]]).any(axis=1)

    likeness = np.column_stack(
        [records["original"][words] - _USUAL_WORD, records["general"][words] > _COMMON_WORD]
    ).astype(np.float64)
    running, places = np.vstack([[0, 0], likeness.cumsum(axis=0)]), np.arange(len(words))
    low = np.maximum(places - _REACH, np.searchsorted(owners, owners))
    high = np.minimum(places + _REACH + 1, np.searchsorted(owners, owners, "right"))
    out[:, 5:] = (running[high] - running[low] - likeness) / (high - low)[:, None]
    return out
