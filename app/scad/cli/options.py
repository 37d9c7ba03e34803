"""Arguments and options that several commands share."""

import functools
import io
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from scad.corpus import Layout


class Number(click.FloatRange):
    """A range that also refuses "nan", which passes every comparison."""

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        number: float = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{number} is not a finite number", param, ctx)
        return number


FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
RATE = Number(0, 0.5, min_open=True)

artifact_argument = click.argument("directory", metavar="DIR", type=FOLDER)
device_option = click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda"]),
    default="auto",
    envvar="SCAD_DEVICE",
    show_envvar=True,
    help="`auto` takes CUDA where it works.",
)
threads_option = click.option(
    "--threads",
    type=click.IntRange(min=1),
    envvar="SCAD_THREADS",
    show_envvar=True,
    help="CPU threads for the model.  [default: the container's CPU limit]",
)
_text_field_option = click.option(
    "--text-field",
    metavar="PATH",
    help="The column or dotted path that holds the text.  [default: text, sentence or review]",
)
reference_field_option = click.option(
    "--reference-field",
    metavar="PATH",
    help="The same for --reference.  [default: --text-field, or else text, sentence or review]",
)
revision_option = click.option("--revision", help="The hub branch, tag or commit.")
seed_option = click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0)
max_texts_option = click.option(
    "--max-texts",
    type=click.IntRange(min=1),
    default=20_000,
    help="A file with more texts is sampled as it streams.",
)
out_option = click.option(
    "--out", type=FOLDER, required=True, metavar="DIR", help="Where to write the artifact."
)
traffic_option = click.option(
    "--traffic",
    type=FILE,
    required=True,
    help="Honest texts like production's, which the classifier was not trained on.",
)
max_tokens_option = click.option(
    "--max-tokens",
    type=click.IntRange(min=1),
    default=400_000,
    help="Bounds the time: tokens used of each file. Traffic keeps at least 10 / rate texts.",
)


def _known_encoding(ctx: click.Context, param: click.Parameter, name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError:
        raise click.BadParameter(f"{name!r} is not a text encoding that Python knows") from None
    return name


def layout_options(command: Callable[..., None]) -> Callable[..., None]:
    """How files of texts are read. The command gets them as one argument, `layout`."""

    @_text_field_option
    @click.option(
        "--encoding",
        default="utf-8",
        metavar="NAME",
        callback=_known_encoding,
        help="Of the text files, such as cp1252 or utf-16.",
    )
    @click.option(
        "--no-header",
        is_flag=True,
        help="Tables start with data. Columns then go by their number, from 1.",
    )
    @click.option("--sheet", metavar="NAME", help="The workbook's sheet, if several hold texts.")
    @functools.wraps(command)
    def with_layout(
        text_field: str | None, encoding: str, no_header: bool, sheet: str | None, **others: Any
    ) -> None:
        command(layout=Layout(text_field, encoding, not no_header, sheet), **others)

    return with_layout


def file_job_options(command: Callable[..., None]) -> Callable[..., None]:
    """How an offline job reads and samples its texts, and where it computes."""
    reading = layout_options, max_texts_option, seed_option
    for option in reversed((*reading, device_option, threads_option)):
        command = option(command)
    return command
