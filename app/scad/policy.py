"""What to do with a verdict, by mode, caller and allow-list. The one place that decides it."""

import hashlib
import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from pathlib import Path
from typing import Any, Self

from scad.errors import InputError
from scad.verdict import Verdict

REPORT = "report"
"""The mode of a route that hands out verdicts, and leaves their use to its caller."""
BLOCKING_MODES = ("enforce", "repair")

_SHA256 = re.compile("[0-9a-fA-F]{64}")


class Action(StrEnum):
    ACCEPTED = auto()
    ALLOWED = auto()
    REFUSED = auto()
    REPAIRED = auto()
    FLAGGED = auto()
    SHADOWED = auto()
    REPORTED = auto()


_ON_REJECTION = {
    "shadow": Action.SHADOWED,
    "flag": Action.FLAGGED,
    "enforce": Action.REFUSED,
    "repair": Action.REFUSED,
    REPORT: Action.REPORTED,
}


def action(verdict: Verdict, mode: str) -> Action:
    if not verdict.reject:
        return Action.ACCEPTED
    if mode == "repair" and verdict.repaired:
        return Action.REPAIRED
    return _ON_REJECTION[mode]


def sha256(text: str) -> str:
    """A text's name under `allow_sha256`."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


@dataclass(frozen=True)
class Policy:
    """`mode` is that of every caller not in `callers`. `allowed` holds each text's `sha256`."""

    mode: str
    callers: Mapping[str, str] = field(default_factory=dict)
    allowed: frozenset[str] = frozenset()

    @classmethod
    def read(cls, path: Path, mode: str, modes: Collection[str]) -> Self:
        """`modes` are those that a caller may be given."""
        try:
            content = tomllib.loads(path.read_text("utf-8-sig"))
        except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
            raise InputError(f"{path} is not TOML in UTF-8: {error}") from None
        texts, digests = (_pop_strings(content, key, path) for key in ("allow", "allow_sha256"))
        callers = content.pop("callers", {})
        if content or not isinstance(callers, dict):
            raise InputError(
                f"{path} may hold only the lists `allow` and `allow_sha256` and the table "
                "`[callers]`; everyone else's mode is set by --mode or --mode-file"
            )
        for caller, given in callers.items():
            if isinstance(given, list):
                raise InputError(f"{path}: put `{caller}` above `[callers]`, where it is no caller")
            if isinstance(given, dict):
                raise InputError(f"{path}: put a caller's name in quotes if it holds a dot")
            if given not in modes:
                raise InputError(f"{path}: the mode of {caller!r} must be: {', '.join(modes)}")
        if not all(map(_SHA256.fullmatch, digests)):
            raise InputError(f"{path}: each entry of `allow_sha256` must be 64 hexadecimal digits")
        return cls(mode, callers, frozenset([*map(sha256, texts), *map(str.lower, digests)]))

    @property
    def blocks_anyone(self) -> bool:
        return any(mode in BLOCKING_MODES for mode in (self.mode, *self.callers.values()))

    def mode_of(self, caller: str | None) -> str:
        return self.mode if caller is None else self.callers.get(caller, self.mode)

    def decide(self, text: str, verdict: Verdict, mode: str) -> tuple[Verdict, Action]:
        """An allowed text is no longer rejected, and keeps its scores."""
        if verdict.reject and self.allowed and sha256(text) in self.allowed:
            overruled = replace(verdict, reject=False, reason=None, repaired=None, family=None)
            return overruled, Action.ALLOWED
        return verdict, action(verdict, mode)


def _pop_strings(content: dict[str, Any], key: str, path: Path) -> list[str]:
    values = content.pop(key, [])
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise InputError(f"{path}: `{key}` must be a list of strings")
    return values
