"""An artifact in words, for `fit`, `calibrate` and `inspect`."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from scad.artifact.manifest import Manifest, Rates, Source, overall_recall
from scad.fitting.report import Report, quote

_SEARCHES_SHOWN = 5


def describe(manifest: Manifest) -> str:
    return "\n".join(f"{name:<14}{value}" for name, value in _rows(manifest))


def after_writing(report: Report, traffic: Path, out: Path) -> str:
    paragraphs = ["\n".join(lines) for lines in _advice(report, traffic)]
    next_step = f"Next: scad serve {shlex.quote(str(out))}"
    return "\n\n".join([describe(report.manifest), *paragraphs, next_step])


def _advice(report: Report, traffic: Path) -> Iterator[list[str]]:
    manifest = report.manifest
    if report.recall_before:
        before, after = map(overall_recall, (report.recall_before, manifest.recall))
        yield [f"Recall of the artifact's own attacks: {before:.0%} before, {after:.0%} after."]
    for graph in report.kept:
        yield [
            f"The {graph} graph keeps the thresholds that a GPU set from earlier traffic. To renew "
            "them, run this on a GPU."
        ]
    if manifest.memory_leniency:
        yield [
            "The memory was made more lenient to keep the rate, so it stops a search later. It "
            "took these rows for searches. If they are, remove them; if they are templates, keep "
            "them.",
            *(quote(traffic, row) for row in report.searches[:_SEARCHES_SHOWN]),
        ]
    if report.spared:
        yield [
            "Always accepted, as rejecting such frequent texts would break the rate. Remove any "
            "that are attacks.",
            *(quote(traffic, row, f"{share:.1%} of rows") for row, share in report.spared),
        ]
    yield [
        f"The most suspicious rows of {traffic.name}. Remove any that are attacks, which cost "
        "recall; keep the honest ones.",
        *(quote(traffic, row, f"score {score:.2f}") for row, score in report.suspicious),
    ]


def _rows(manifest: Manifest) -> Iterator[tuple[str, str]]:
    yield "Artifact", manifest.id
    yield "Model", manifest.model + (f" at {manifest.revision}" if manifest.revision else "")
    yield "Labels", ", ".join(manifest.labels)
    yield "Graphs", ", ".join(manifest.graphs)
    yield from (("", line) for line in _graphs(manifest))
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
    yield from _memory(manifest)
    yield from _recall(manifest)


def _graphs(manifest: Manifest) -> Iterator[str]:
    for graph, fidelity in manifest.fidelity.items():
        yield (
            f"{graph} {'kept' if graph in manifest.graphs else 'dropped'}: "
            f"{fidelity.label_agreement:.1%} of {fidelity.texts:,} labels agree with fp32, "
            f"probability error {fidelity.probability_error:.4f}, "
            f"feature error {fidelity.feature_error:.1%}"
        )
    for graph, cause in manifest.missing_graphs.items():
        where = "CPUs" if graph == "int8" else "CUDA"
        yield f"No {graph} graph: {cause}, so fp32 serves on {where}"


def _rates(graph: str, rates: Rates) -> Iterator[str]:
    low, high = rates.interval
    yield f"{low:.2%} to {high:.2%} expected on such traffic (90% interval)"
    if rates.per_text is None:
        return
    yield (
        f"cross-validated: {rates.per_text:.2%} of texts, {rates.per_request:.2%} of requests "
        f"({graph})"
    )
    yield "by label: " + ", ".join(f"{label} {rate:.1%}" for label, rate in rates.by_label.items())
    yield "by length, shortest quarter first: " + ", ".join(
        f"{r:.1%}" for r in rates.by_length_quarter
    )


def _memory(manifest: Manifest) -> Iterator[tuple[str, str]]:
    if not (replay := manifest.memory_replay):
        return
    yield "Memory", f"adds {replay.refused:.2%} of {replay.rows:,} rows replayed in order"
    if replay.refused:
        yield "", f"that leaves {manifest.false_alarm_rate - replay.refused:.2%} to the detector"
    if manifest.memory_leniency:
        yield (
            "",
            f"made more lenient (level {manifest.memory_leniency}): the strictest would add "
            f"{replay.refused_if_strictest:.2%}",
        )


def _recall(manifest: Manifest) -> Iterator[tuple[str, str]]:
    if not manifest.recall:
        return
    yield "Caught", "of its own attacks on held-out texts:"
    for name, found in manifest.recall.items():
        yield "", f"{found.recall:.0%} of {found.attacks:,} by {name}"
    recall = overall_recall(manifest.recall)
    for heading, texts in (("Rejections", 100), ("", 1_000)):
        honest = manifest.false_alarm_rate * (texts - 1)
        yield (
            heading,
            f"{honest / (honest + recall):.0%} honest if 1 text in {texts:,} is an attack",
        )


def _source(source: Source) -> str:
    skipped = f"; {source.skipped:,} records with no text skipped" if source.skipped else ""
    return f"{source.name}: {source.texts:,} distinct texts used of {source.rows:,} read{skipped}"


def _numbers(values: Sequence[int]) -> str:
    return " / ".join(f"{value:,}" for value in values)
