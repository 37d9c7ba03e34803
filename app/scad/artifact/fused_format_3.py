"""Format 3's default detector in today's arrays. What it never learned of gets no weight."""

import numpy as np

from scad.arrays import Arrays, Floats
from scad.detectors.fused.features import FEATURES
from scad.detectors.fused.signals import FIRST_SIGNALS, SIGNALS

_FEATURES = (
    *("log_probability", "general", "log_count", "listed", "spelling_odds", "synonym_odds"),
    *("log_length", "capitalised", "split", "log_tokens"),
    *("pair_before", "pair_after", "seen_before", "seen_after", "wrong_article"),
)
# It weighed any disguise; that weight goes to those that turn the label.
_SIGNALS = (
    *("rank", "opinion", "typo", "typo_threat", "swap", "swap_pull", "foreign", "disguise_harm"),
    *("respelled_side", "repaired_margin"),
)
_DROPPED = ("lexicon.twins", "gate")
_SILENCE = -100.0


def migrate(arrays: Arrays) -> Arrays:
    projection, hidden = np.split(arrays["probe.hidden"], [-len(_FEATURES)])
    # Its probe never saw gaps, links or tags, and its thresholds assume so. One more hidden unit
    # keeps it silent on them.
    unseen = np.isin(FEATURES, ("gap", "marked")).astype(np.float32)
    output = np.pad(arrays["probe.output"], ((0, 1), (0, 0)), constant_values=_SILENCE)
    return {name: array for name, array in arrays.items() if name not in _DROPPED} | {
        "gates": np.repeat(arrays["gate"], 2),
        "lexicon.far_prior": np.asarray(-np.inf),
        "lexicon.swap_aim": np.asarray(0.0),
        "probe.projection": projection,
        "probe.hidden": np.column_stack([_rows(hidden, _FEATURES, FEATURES), unseen]),
        "probe.hidden_bias": np.pad(arrays["probe.hidden_bias"], (0, 1)),
        "probe.output": np.pad(output, ((0, 0), (0, 1))),
        "probe.output_bias": np.append(arrays["probe.output_bias"], np.float32(_SILENCE)),
        "screen.weights": _rows(arrays["screen.weights"], _SIGNALS, FIRST_SIGNALS),
        "fusion.weights": _rows(arrays["fusion.weights"], _SIGNALS, SIGNALS),
    }


def _rows(weights: Floats, old: tuple[str, ...], new: tuple[str, ...]) -> Floats:
    by_name = dict(zip(old, weights, strict=False))
    return np.array([by_name.get(name, np.zeros_like(weights[0])) for name in new])
