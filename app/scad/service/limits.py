"""What a request may hold. Each check is far cheaper than the work that it prevents."""

from collections.abc import Collection, Sequence

import numpy as np

from scad.service.problems import Problem, Refusal
from scad.service.settings import Settings

MAX_PARTS = 100_000
MAX_KEYS = 512
MAX_KEY_CHARS = 256


def check_structure(body: bytes) -> None:
    """Two bytes of JSON make a list, and a million lists keep the garbage collector busy."""
    if len(body) <= MAX_PARTS:
        return
    codes = np.frombuffer(body.replace(b"\\\\", b"").replace(b'\\"', b""), np.uint8)
    in_string = np.logical_xor.accumulate(codes == ord('"'))
    starts = (codes == ord("[")) | (codes == ord("{")) | (codes == ord(":"))
    if np.count_nonzero(starts & ~in_string) > MAX_PARTS:
        raise Refusal(Problem.TOO_LARGE, f"the body has over {MAX_PARTS} lists, objects and keys")


def check_keys(keys: Collection[str]) -> None:
    """`keys` are the distinct ones that stand beside the texts, each of which is normalised."""
    if len(keys) > MAX_KEYS:
        raise Refusal(Problem.MALFORMED, f"over {MAX_KEYS} different keys stand beside the texts")
    if max(map(len, keys), default=0) > MAX_KEY_CHARS:
        raise Refusal(Problem.MALFORMED, f"a key is over {MAX_KEY_CHARS} characters")


def check_count(count: int, limit: int) -> None:
    if count > limit:
        raise Refusal(Problem.TOO_LARGE, f"{count} texts; the limit is {limit} (--max-texts)")


def check_texts(texts: Sequence[str], settings: Settings) -> None:
    check_count(len(texts), settings.max_texts)
    for position, text in enumerate(texts):
        if len(text) > settings.max_text_chars:
            raise Refusal(
                Problem.TOO_LARGE,
                f"text {position} has {len(text)} characters; "
                f"the limit is {settings.max_text_chars} (--max-text-chars)",
            )
