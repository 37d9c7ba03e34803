"""Rejects texts crafted to fool a text classifier: `Guard.load(folder).score(texts)`."""

import importlib
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scad.errors import ScadError
    from scad.guard import Guard
    from scad.verdict import Repaired, Suspect, Verdict

__all__ = ["Guard", "Repaired", "ScadError", "Suspect", "Verdict"]

# ONNX Runtime and the hub client report usage unless these are set before their import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# The tokenizer's own thread pool would ignore the container's CPU limit.
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")

_MODULES = {"Guard": "guard", "ScadError": "errors"}
_MODULES |= dict.fromkeys(("Repaired", "Suspect", "Verdict"), "verdict")


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'scad' has no attribute {name!r}")
    return getattr(importlib.import_module(f"scad.{_MODULES[name]}"), name)
