"""The folder beside `--out` that holds a run's saved state, until the run is done."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from scad.artifact.staging import claimed, flush
from scad.errors import InputError

_STATE = "state.pt"


@dataclass(frozen=True)
class Workspace:
    """`run` names the data and the settings, so that only the same run resumes."""

    folder: Path
    target: Path
    run: dict[str, object]

    def saved(self) -> dict[str, Any] | None:
        if not (self.folder / _STATE).exists():
            return None
        state: dict[str, Any] = torch.load(self.folder / _STATE, "cpu", weights_only=True)
        if changed := [name for name, value in self.run.items() if state["run"].get(name) != value]:
            raise InputError(
                f"{self.folder} holds an unfinished run with another {', '.join(changed)}; "
                "repeat its command to resume it, or delete that folder to start again"
            )
        return state

    def save(self, state: dict[str, Any]) -> None:
        draft = self.folder / f"{_STATE}.new"
        with draft.open("wb") as file:
            torch.save(state | {"run": self.run}, file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.folder / _STATE)

    @contextmanager
    def publishing(self) -> Iterator[Path]:
        """Yields an empty folder that becomes the target if the block ends well."""
        draft = self.folder / "new"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        yield draft
        flush(draft)
        draft.rename(self.target)
        (self.folder / _STATE).unlink(missing_ok=True)


@contextmanager
def workspace(target: Path, run: dict[str, object]) -> Iterator[Workspace]:
    target = target.resolve()
    folder = target.parent / f".{target.name}.training"
    with claimed(folder, target):
        try:
            if target.exists() and any(target.iterdir()):
                raise InputError(f"{target} is not empty; move it or choose another --out")
            yield Workspace(folder, target, run)
        finally:
            if not (folder / _STATE).exists():
                shutil.rmtree(folder)
