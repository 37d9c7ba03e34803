"""Finished searches on disk, so that a run resumes where it stopped."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

from scad.attacks.search import Outcome
from scad.errors import InputError
from scad.text.edits import Edit


class Journal:
    """A digest of the run's settings, then one JSON line for each (attack, text number)."""

    def __init__(self, path: Path, settings: object, texts: Sequence[str]) -> None:
        self.path = path
        self.outcomes: dict[tuple[str, int], Outcome] = {}
        digest = hashlib.sha256(json.dumps([settings, texts]).encode()).hexdigest()
        # What follows the last line break was cut short by a kill.
        *lines, _ = path.read_bytes().split(b"\n") if path.exists() else [b""]
        if lines and lines[0] != digest.encode():
            raise InputError(
                f"{path} is from an unfinished run with other texts or settings: "
                "repeat that command to finish it, or delete the file"
            )
        for line in lines[1:]:
            try:
                attack, number, edits, succeeded, queries, gain = json.loads(line)
                changes = tuple(Edit(*edit) for edit in edits)
                outcome = Outcome(texts[number], changes, succeeded, queries, gain)
            except (ValueError, TypeError, IndexError) as error:
                raise InputError(f"{path} is damaged: delete it to start again") from error
            self.outcomes[attack, number] = outcome
        with path.open("ab") as file:
            file.truncate(sum(len(line) + 1 for line in lines))
            if not lines:
                file.write(f"{digest}\n".encode())

    def add(self, attack: str, numbers: Sequence[int], outcomes: Sequence[Outcome]) -> None:
        with self.path.open("a") as file:
            for number, outcome in zip(numbers, outcomes, strict=True):
                self.outcomes[attack, number] = outcome
                print(json.dumps([attack, number, *astuple(outcome)[1:]]), file=file)
