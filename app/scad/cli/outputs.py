"""Files that a command writes when its work is done, checked before it starts."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import click

OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)


def check_outputs(outputs: Mapping[str, Path | None], inputs: Sequence[Path]) -> None:
    """`outputs` holds each flag's file, if it was given."""
    flags: dict[Path, str] = {}
    for flag, path in outputs.items():
        if path is None:
            continue
        if not path.parent.is_dir():
            raise click.BadParameter(f"there is no folder {path.parent}", param_hint=flag)
        if path.exists() and any(map(path.samefile, inputs)):
            raise click.BadParameter("it would overwrite an input", param_hint=flag)
        if (other := flags.setdefault(path.resolve(), flag)) != flag:
            raise click.BadParameter(f"{other} names the same file", param_hint=flag)
