"""What bounds the memory that a small, packed file can claim."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from scad.errors import InputError

MAX_TEXT_CHARACTERS = 1_000_000
MAX_RECORD_CHARACTERS = 2**24
MAX_COLUMNS = 100_000
LONG_RECORD = f"longer than the limit of {MAX_RECORD_CHARACTERS:,} characters"

_MAX_PACKING = 200

Item = TypeVar("Item")


def look_ahead(
    items: Iterator[tuple[int, Item]], count: int, characters: Callable[[Item], int]
) -> list[tuple[int, Item]]:
    """The first `count` numbered items, or fewer if they are long."""
    head: list[tuple[int, Item]] = []
    size = 0
    for item in items:
        head.append(item)
        size += characters(item[1])
        if len(head) == count or size > MAX_TEXT_CHARACTERS:
            break
    return head


def check_packing(path: Path, part: str, packed: int, unpacked: int) -> None:
    """For a part that its library unpacks whole, before any text's length is known."""
    if unpacked > max(MAX_RECORD_CHARACTERS, _MAX_PACKING * packed):
        raise InputError(
            f"{path}: {part} unpacks from {packed:,} to {unpacked:,} bytes; the limit is "
            f"{MAX_RECORD_CHARACTERS:,} bytes or {_MAX_PACKING} times the packed size"
        )
