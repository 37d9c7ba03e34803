from collections.abc import Sequence
from functools import cached_property
from typing import Any

import click

from scad.cli import options, summary
from scad.cli.calibrate import trust_option


class _Detectors(click.Choice[str]):
    """Reads the registry only when asked: it imports ONNX Runtime, which `scad --help` need not."""

    def __init__(self) -> None:
        self.case_sensitive = True

    @cached_property
    def choices(self) -> Sequence[str]:  # type: ignore[override]
        from scad.detectors.registry import DETECTORS

        return tuple(DETECTORS)


@click.command("fit")
@click.option("--model", required=True, metavar="ID_OR_DIR", help="A Hugging Face classifier.")
@options.revision_option
@options.traffic_option
@click.option(
    "--reference",
    type=options.FILE,
    help="More honest texts, such as the training set. They never set a threshold.",
)
@options.reference_field_option
@options.out_option
@click.option(
    "--false-alarm-rate",
    type=options.RATE,
    default=0.01,
    help="The share of honest texts to reject.",
)
@click.option(
    "--detector",
    type=_Detectors(),
    default="fused",
    help="What decides the verdict. SCAD's fields are reported with each.",
)
@click.option(
    "--subspaces", type=click.IntRange(1, 64), help="How many.  [default: the largest eigen-gap]"
)
@trust_option
@options.max_tokens_option
@options.file_job_options
def command(**settings: Any) -> None:
    """Export a classifier and learn what honest traffic looks like."""
    from scad.fitting.job import FitJob, fit

    job = FitJob(**settings)
    click.echo(summary.after_writing(fit(job), job.traffic, job.out))
