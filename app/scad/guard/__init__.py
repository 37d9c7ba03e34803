"""Texts -> verdicts, each text judged alone."""

from scad.guard.guard import Guard

__all__ = ["Guard"]
