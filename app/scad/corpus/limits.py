"""What bounds the memory that a small, packed file can claim."""

from pathlib import Path

from scad.errors import InputError

MAX_TEXT_CHARACTERS = 1_000_000
MAX_RECORD_CHARACTERS = 2**24
LONG_RECORD = f"longer than the limit of {MAX_RECORD_CHARACTERS:,} characters"

_MAX_PACKING = 200


def check_packing(path: Path, part: str, packed: int, unpacked: int) -> None:
    """For a part that its library unpacks whole, before any text's length is known."""
    if unpacked > max(MAX_RECORD_CHARACTERS, _MAX_PACKING * packed):
        raise InputError(
            f"{path}: {part} unpacks from {packed:,} to {unpacked:,} bytes; the limit is "
            f"{MAX_RECORD_CHARACTERS:,} bytes or {_MAX_PACKING} times the packed size"
        )
