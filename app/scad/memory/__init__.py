"""A memory of recent texts, which refuses those that belong to a search. It stores no text."""

from scad.memory.memory import Counts, Memory, replay
from scad.memory.rule import LENIENCIES

__all__ = ["LENIENCIES", "Counts", "Memory", "replay"]
