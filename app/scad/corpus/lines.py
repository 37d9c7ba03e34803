"""The numbered lines of a UTF-8 file, gzipped or not."""

import gzip
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from scad.errors import InputError

MAX_RECORD_CHARACTERS = 2**24

# "surrogateescape" turns bad bytes into this range, which lets the error name their line.
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")


def unreadable(path: Path, line: int, cause: str) -> InputError:
    return InputError(f"{path}, line {line}: {cause}")


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield (number, line with its ending). LF, CRLF and CR end a line; nothing else does."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    number = 0
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
            while line := file.readline(MAX_RECORD_CHARACTERS + 1):
                number += 1
                if found := _NOT_TEXT.search(line):
                    byte = ord(found.group()) & 0xFF
                    cause = f"not UTF-8 text (byte {byte:#04x}); save it as UTF-8, with no NULs"
                    raise unreadable(path, number, cause)
                if len(line) > MAX_RECORD_CHARACTERS:
                    cause = f"longer than the limit of {MAX_RECORD_CHARACTERS:,} characters"
                    raise unreadable(path, number, cause)
                yield number, line
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise unreadable(path, number + 1, f"damaged gzip data ({error})") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
