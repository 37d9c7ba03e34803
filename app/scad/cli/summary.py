"""An artifact in words, for `fit`, `calibrate` and `inspect`."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scad.artifact.manifest import Manifest, Rates, Source
    from scad.fitting.per_graph import SuspiciousRow

_SHOWN_CHARACTERS = 100


def describe(manifest: "Manifest") -> str:
    return "\n".join(f"{name:<14}{value}" for name, value in _rows(manifest))


def after_writing(manifest: "Manifest", suspicious: Sequence["SuspiciousRow"], out: Path) -> str:
    # repr escapes control characters, so a text cannot drive the terminal.
    rows = [
        f"  line {r.line}, score {r.score:.2f}: {r.text[:_SHOWN_CHARACTERS]!r}" for r in suspicious
    ]
    review = (
        f"The most suspicious rows of {manifest.calibrated_on.name}. Remove any that are attacks, "
        "which cost recall; keep the honest ones."
    )
    next_step = f"Next: scad serve {shlex.quote(str(out))}"
    return "\n".join([describe(manifest), "", review, *rows, "", next_step])


def _rows(manifest: "Manifest") -> Iterator[tuple[str, str]]:
    yield "Artifact", manifest.id
    yield "Model", manifest.model + (f" at {manifest.revision}" if manifest.revision else "")
    yield "Labels", ", ".join(manifest.labels)
    yield "Graphs", ", ".join(manifest.graphs)
    if fidelity := manifest.fidelity:
        yield (
            "",
            (
                f"int8 {'kept' if 'int8' in manifest.graphs else 'dropped as unfaithful'}: "
                f"{fidelity.label_agreement:.1%} of {fidelity.texts:,} labels agree with fp32, "
                f"probability error {fidelity.probability_error:.4f}, "
                f"feature error {fidelity.feature_error:.1%}"
            ),
        )
    yield "Detector", manifest.detector
    yield "Traffic", _source(manifest.traffic)
    if manifest.reference:
        yield "Reference", _source(manifest.reference)
    if manifest.calibrated_on != manifest.traffic:
        yield "Calibrated on", _source(manifest.calibrated_on)
    yield (
        "Subspaces",
        (
            f"{len(manifest.subspace_sizes)}, of {_numbers(manifest.subspace_sizes)} windows "
            f"in {_numbers(manifest.subspace_dimensions)} dimensions"
        ),
    )
    yield "False alarms", f"{manifest.false_alarm_rate:.2%} promised"
    graph, rates = next(iter(manifest.rates.items()))
    yield from (("", line) for line in _rates(graph, rates))
    yield from _recall(manifest)


def _rates(graph: str, rates: "Rates") -> Iterator[str]:
    low, high = rates.interval
    yield f"{low:.2%} to {high:.2%} expected on such traffic (90% interval)"
    yield f"{rates.per_text:.2%} of held-out texts, {rates.per_request:.2%} of requests ({graph})"
    yield "by label: " + ", ".join(f"{label} {rate:.1%}" for label, rate in rates.by_label.items())
    yield "by length, shortest quarter first: " + ", ".join(
        f"{r:.1%}" for r in rates.by_length_quarter
    )


def _recall(manifest: "Manifest") -> Iterator[tuple[str, str]]:
    if not manifest.recall:
        return
    yield "Caught", "of the fit's own attacks on held-out texts:"
    for name, found in manifest.recall.items():
        yield "", f"{found.recall:.0%} of {found.attacks:,} by {name}"
    recall = sum(found.recall for found in manifest.recall.values()) / len(manifest.recall)
    for heading, texts in (("Rejections", 100), ("", 1_000)):
        honest = manifest.false_alarm_rate * (texts - 1)
        yield (
            heading,
            f"{honest / (honest + recall):.0%} honest if 1 text in {texts:,} is an attack",
        )


def _source(source: "Source") -> str:
    return f"{source.name}: {source.texts:,} distinct texts used of {source.rows:,} read"


def _numbers(values: Sequence[int]) -> str:
    return " / ".join(f"{value:,}" for value in values)
