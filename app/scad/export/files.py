"""A checkpoint's files, in a folder or on the hub, and why they may fail to load."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from transformers.utils import cached_file

from scad.errors import InputError

_HUB_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")
_LFS_POINTER = b"version https://git-lfs"
_WEIGHTS = ("*.safetensors", "pytorch_model*.bin")
_OTHER_WEIGHTS = {"*.onnx": "ONNX", "*.h5": "TensorFlow", "*.msgpack": "Flax", "*.gguf": "GGUF"}
_VOCABULARIES = ("tokenizer.json", "vocab.*", "*.model")


@dataclass(frozen=True)
class Files:
    name: str
    revision: str | None

    @property
    def options(self) -> dict[str, Any]:
        """For `from_pretrained`."""
        return {"revision": self.revision, "trust_remote_code": False}

    def path(self, file: str, required: bool = False) -> str | None:
        found: str | None = cached_file(
            self.name, file, revision=self.revision, _raise_exceptions_for_missing_entries=required
        )
        return found

    def settings(self, file: str, required: bool = False) -> dict[str, Any]:
        """A JSON file's content; nothing if there is no such file."""
        path = self.path(file, required)
        return dict(json.loads(Path(path).read_bytes())) if path else {}

    @contextmanager
    def explained(self, part: str) -> Iterator[None]:
        """Turns a library's failure to load `part` into its cause."""
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # transformers, safetensors and the hub share no base class
            said = " ".join(str(error).split()) or type(error).__name__
            cause = self._cause(part) or f"its {part} cannot be read: {said}"
            raise InputError(f"cannot load the model {self.name}: {cause}") from error

    def _cause(self, part: str) -> str | None:
        folder = Path(self.name)
        if folder.is_file():
            return "that is a file; give the folder that `save_pretrained` wrote"
        if not folder.is_dir():
            return None if _HUB_ID.fullmatch(self.name) else "there is no such folder"
        wanted = {"weights": _WEIGHTS, "tokenizer": _VOCABULARIES}.get(part, ("config.json",))
        found = [path for pattern in wanted for path in sorted(folder.glob(pattern))]
        if pointers := [path.name for path in found if _is_pointer(path)]:
            return f"{pointers[0]} is only a Git LFS pointer; run `git lfs pull` in that folder"
        if found:
            return None
        if part == "tokenizer":
            return "it has no tokenizer files; write them there with `tokenizer.save_pretrained`"
        if inner := sorted(folder.glob("*/config.json")) if part == "configuration" else []:
            return f"it has no config.json; give a folder that has one, such as {inner[0].parent}"
        for pattern, kind in _OTHER_WEIGHTS.items():
            if any(folder.rglob(pattern)) and not any(any(folder.glob(own)) for own in _WEIGHTS):
                return (
                    f"it has {kind} weights only, and the fit reads inside the model; "
                    "give the PyTorch or safetensors checkpoint"
                )
        lacking = "model.safetensors" if part == "weights" else "config.json"
        return f"it has no {lacking}; give the folder that `model.save_pretrained` wrote"


def _is_pointer(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_LFS_POINTER)) == _LFS_POINTER
