"""Verdicts as rows of a file, beside the input's own columns; docs/files.md states the format."""
