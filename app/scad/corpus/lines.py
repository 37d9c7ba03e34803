"""The characters and numbered lines of a text file, gzipped or not."""

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

from scad.corpus.layout import unreadable
from scad.corpus.limits import LONG_RECORD, MAX_RECORD_CHARACTERS
from scad.errors import InputError

BYTE_ORDER_MARK = "\ufeff"

# "surrogateescape" turns bad bytes into this range, which lets the error name their line.
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")
_REMEDY = "name the file's encoding with --encoding, such as cp1252 or utf-16"

Lines = Iterator[tuple[int, str]]


@contextmanager
def opened(path: Path, encoding: str) -> Iterator[IO[str]]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding, errors="surrogateescape", newline="") as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: damaged gzip data ({error})") from error
    except UnicodeError as error:
        raise InputError(f"{path}: not {encoding} text ({error}); {_REMEDY}") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error


def undecoded(text: str, encoding: str) -> str | None:
    """The cause, if `text` holds a NUL or a byte that its encoding lacks."""
    if (text.isascii() and "\0" not in text) or not (found := _NOT_TEXT.search(text)):
        return None
    return f"not {encoding.upper()} text (byte {ord(found.group()) & 0xFF:#04x}); {_REMEDY}"


def numbered(path: Path, file: IO[str], read: str = "", first: int = 1) -> Lines:
    """(number, line with its ending). LF, CRLF and CR end a line; nothing else does.

    `read` is the line numbered `first`, if the caller has taken that from the file.
    """
    rest = iter(partial(file.readline, MAX_RECORD_CHARACTERS + 1), "")
    for number, line in enumerate(chain([read], rest) if read else rest, first):
        if len(line) > MAX_RECORD_CHARACTERS:
            raise unreadable(path, number, LONG_RECORD)
        yield number, line


def read_lines(path: Path, encoding: str) -> Lines:
    """Byte-order marks stay: files joined with `cat` have one at the start of each part."""
    with opened(path, encoding) as file:
        for number, line in numbered(path, file):
            if cause := undecoded(line, encoding):
                raise unreadable(path, number, cause)
            yield number, line
