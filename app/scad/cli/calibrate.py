from typing import Any

import click

from scad.cli import options, summary

trust_option = click.option(
    "--trust-traffic",
    is_flag=True,
    help="Go on although the traffic looks attacked or odd. Read the rows that were named first.",
)


@click.command("calibrate")
@options.artifact_argument
@options.traffic_option
@options.out_option
@click.option(
    "--false-alarm-rate",
    type=options.RATE,
    help="The share of honest texts to reject.  [default: the artifact's]",
)
@trust_option
@options.max_tokens_option
@options.file_job_options
def command(**settings: Any) -> None:
    """Set new thresholds from new traffic, for another rate, or on other hardware."""
    from scad.fitting.recalibrate import CalibrateJob, recalibrate

    job = CalibrateJob(**settings)
    click.echo(summary.after_writing(recalibrate(job), job.traffic, job.out))
