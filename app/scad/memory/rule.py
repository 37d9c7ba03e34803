"""When a text belongs to a search."""

LENIENCIES = range(6)
"""Strictest first. The last refuses nothing."""
