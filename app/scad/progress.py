"""Progress on stderr, so that stdout holds only results."""

import sys
from typing import NoReturn

from tqdm import tqdm


def bar(total: int | None, what: str, unit: str = "text", done: int = 0) -> "tqdm[NoReturn]":
    interval = 0.2 if sys.stderr.isatty() else 15.0  # a log keeps every redraw
    return tqdm(
        total=total, initial=done, desc=what, unit=unit, file=sys.stderr, mininterval=interval
    )


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
