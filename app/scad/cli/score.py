import json
from collections.abc import Iterator
from pathlib import Path

import click

from scad.cli import options
from scad.errors import InputError
from scad.progress import bar, note

_CHUNK_CHARACTERS = 60_000


@click.command("score")
@options.artifact_argument
@click.argument("file", type=options.FILE)
@options.text_field_option
@options.device_option
@options.threads_option
def command(
    directory: Path, file: Path, text_field: str | None, device: str, threads: int | None
) -> None:
    """Print one JSON verdict for each text of FILE, in order."""
    from threadpoolctl import threadpool_limits

    from scad.guard import Guard

    guard = Guard.load(directory, device, threads)
    note(f"Scoring on {guard.classifier.device} with the {guard.classifier.graph} graph")
    # BLAS threads spin after each small product, on the cores that the model needs.
    with threadpool_limits(1, "blas"), bar(None, "Scoring") as progress:
        for texts in _chunks(file, text_field):
            click.echo("\n".join(json.dumps(verdict.as_dict()) for verdict in guard.score(texts)))
            progress.update(len(texts))


def _chunks(file: Path, text_field: str | None) -> Iterator[list[str]]:
    """The texts before an unreadable line are still yielded."""
    from scad.corpus import read_rows

    texts: list[str] = []
    size = 0
    try:
        for row in read_rows(file, text_field):
            if size >= _CHUNK_CHARACTERS:
                yield texts
                texts, size = [], 0
            texts.append(row.text)
            size += len(row.text) + 1
    except InputError:
        if texts:
            yield texts
        raise
    if not texts:
        raise InputError(f"{file} holds no texts")
    yield texts
