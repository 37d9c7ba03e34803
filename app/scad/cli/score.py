from pathlib import Path

import click

from scad.cli import options
from scad.corpus import Layout
from scad.progress import note
from scad.results.job import Score, ScoreJob, score_file


@click.command("score")
@options.artifact_argument
@click.argument("file", type=options.FILE)
@click.option(
    "--keep",
    multiple=True,
    metavar="COLUMN",
    help="A column or dotted path to copy beside each verdict. Repeat it for more.",
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .jsonl, .csv or .parquet file for the verdicts.  [default: JSON Lines on stdout]",
)
@options.layout_options
@options.device_option
@options.threads_option
def command(
    directory: Path,
    file: Path,
    keep: tuple[str, ...],
    out: Path | None,
    layout: Layout,
    device: str,
    threads: int | None,
) -> None:
    """Give one verdict for each text of FILE, in order."""
    from scad.guard import Guard

    def load() -> Score:
        guard = Guard.load(directory, device, threads)
        note(f"Scoring on {guard.classifier.device} with the {guard.classifier.graph} graph")
        return guard.score

    score_file(ScoreJob(file, layout, tuple(dict.fromkeys(keep)), out), load)
