"""`scad finetune`"""

import os
from dataclasses import fields
from typing import Any

import click

from scad.cli import options


@click.command("finetune")
@click.option("--model", required=True, metavar="ID_OR_DIR", help="A Hugging Face encoder.")
@options.revision_option
@click.option("--data", type=options.FILE, required=True, help="Texts with their labels.")
@click.option(
    "--out", type=options.FOLDER, required=True, metavar="DIR", help="Where to write the model."
)
@click.option(
    "--separation-weight",
    type=options.Number(min=0),
    default=0.0,
    help="The weight of the loss that moves the classes apart before the head.",
)
@click.option(
    "--fraction",
    type=options.Number(0, 1, min_open=True),
    default=1.0,
    help="The share of the training texts to use. The rest are held out.",
)
@click.option(
    "--validation-share",
    type=options.Number(0, 1, min_open=True, max_open=True),
    default=0.1,
    help="The share of each class to hold out and measure on.",
)
@click.option("--epochs", type=click.IntRange(min=1), default=3)
@click.option("--batch-size", type=click.IntRange(min=1), default=32)
@click.option("--learning-rate", type=options.Number(0, min_open=True), default=5e-5)
@click.option(
    "--save-seconds",
    type=options.Number(min=0),
    default=120.0,
    help="How often to save. After a kill, the same command resumes from the last save.",
)
@options.layout_options
@click.option(
    "--label-field",
    metavar="NAME",
    default="label",
    help="The column or dotted path of the classes.",
)
@options.seed_option
@options.device_option
@options.threads_option
def command(**settings: Any) -> None:
    """Train a classifier from a base encoder and a labelled file."""
    # Each step allocates its gradients anew; huge pages spare most of the page faults.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    from scad.training.job import HELD_OUT_FILE, TRAINED_ON_FILE, FinetuneJob, finetune
    from scad.training.loop import Regimen
    from scad.training.next_step import next_step

    regimen = Regimen(**{field.name: settings.pop(field.name) for field in fields(Regimen)})
    job = FinetuneJob(regimen=regimen, **settings)
    outcome = finetune(job)
    click.echo(
        f"Wrote {job.out}, trained on {outcome.trained_on:,} texts\n"
        f"Classes: {', '.join(map(repr, outcome.labels))}\n"
        f"Accuracy: {outcome.accuracy:.1%} of {outcome.validated_on:,} validation texts "
        f"(the commonest class alone: {outcome.majority_accuracy:.1%})\n"
        f"Fisher ratio of Z: {outcome.fisher_ratio:.2f}\n"
        f"{HELD_OUT_FILE} ({outcome.held_out:,} rows) and {TRAINED_ON_FILE} hold your texts; "
        "move them out before you share the folder.\n"
        f"{next_step(job, outcome)}"
    )
