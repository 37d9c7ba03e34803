"""Writes an artifact beside its target and renames it into place."""

import fcntl
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scad.artifact.manifest import MANIFEST_FILE
from scad.errors import InputError


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yields an empty folder that becomes `target` if the block ends well."""
    target = target.resolve()
    work = target.parent / f".{target.name}.partial"
    new, old = work / "new", work / "old"
    with claimed(work, target):
        try:
            _clear(work, target)  # what a killed job left
            _check_replaceable(target)
            new.mkdir()
            yield new
            flush(new)
            _check_replaceable(target)
            if target.exists():
                target.rename(old)
            new.rename(target)
        finally:
            _clear(work, target)
            shutil.rmtree(work)


@contextmanager
def claimed(work: Path, target: Path) -> Iterator[None]:
    """Makes the folder `work`, in which one job at a time prepares `target`."""
    if target.is_mount() or target == Path.cwd():
        raise InputError(f"{target} cannot be replaced; name a folder inside it as --out")
    work.mkdir(parents=True, exist_ok=True)
    with (work / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another job is writing {target}") from None
        yield


def _clear(work: Path, target: Path) -> None:
    if (work / "old").exists() and not target.exists():  # stopped between the two renames
        (work / "old").rename(target)
    for name in ("new", "old"):
        shutil.rmtree(work / name, ignore_errors=True)


def _check_replaceable(target: Path) -> None:
    """Only an artifact's own files are ever deleted."""
    if not target.exists():
        return
    try:
        own = {MANIFEST_FILE, *json.loads((target / MANIFEST_FILE).read_bytes())["checksums"]}
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        own = set()
    if foreign := sorted({path.name for path in target.iterdir()} - own):
        raise InputError(
            f"{target} holds {foreign[0]}, which is not part of an artifact and would be lost; "
            "move it or choose another --out"
        )


def flush(folder: Path) -> None:
    for path in (*folder.iterdir(), folder):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
