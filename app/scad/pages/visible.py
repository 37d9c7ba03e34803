"""Users' text made safe to look at."""

import regex

_UNSEEN = regex.compile(r"[[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{DI}\u2800]--[ ]]", regex.V1)


def visible(text: str) -> str:
    """Spells out characters that print as nothing, reorder text or steer a terminal."""
    return _UNSEEN.sub(lambda found: f"‹U+{ord(found[0]):04X}›", text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shorten(text: str, limit: int) -> str:
    """Keeps both ends."""
    if len(text) <= limit:
        return text
    return f"{text[: limit // 3]} […] {text[-(limit // 3) :]}"
