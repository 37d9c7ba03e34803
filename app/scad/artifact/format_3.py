"""Migrates the manifest and the calibrations of format 3, as it is read."""

from typing import Any

import numpy as np

from scad.arrays import Arrays
from scad.calibration import Normalisation, RawScores, is_frequent


def migrate_manifest(content: dict[str, Any]) -> dict[str, Any]:
    # Its shares of rejected texts were ranks among the scores that set the threshold.
    rates = {
        graph: {"texts": old["texts"], "interval": old["interval"]}
        for graph, old in content["rates"].items()
    }
    # The default detector's migration gives close scores, and not the same.
    unsure = {"score": None} if content["detector"] == "fused" else {}
    canaries = {
        graph: [canary | unsure for canary in old] for graph, old in content["canaries"].items()
    }
    fidelity = {"int8": content["fidelity"]} if content["fidelity"] else {}
    return content | {"rates": rates, "canaries": canaries, "fidelity": fidelity}


def migrate_calibration(old: Arrays, rows: int, rate: float) -> Arrays:
    """`rows` is how many were read of the traffic."""
    normalise = {name: old[name] for name in ("centre", "log_spread", "token_range")}
    held_out = {name: old[name] for name in ("raw", "classes", "tokens")}
    scores = Normalisation(**normalise)(RawScores(**held_out))
    counts = np.append(old["counts"], old["known_counts"])
    frequent = [is_frequent(count, rows, rate) for count in counts.tolist()]
    return {
        **{f"normalise.{name}": array for name, array in normalise.items()},
        **{f"held_out.{name}": array for name, array in held_out.items()},
        "digests": old["digests"],
        "scores": scores,
        "frequent.digests": np.append(old["digests"], old["known_digests"])[frequent],
        "frequent.shares": counts[frequent] / rows,
        "frequent.scores": np.append(scores, old["known_scores"])[frequent],
    }
