"""Users' text made safe to look at."""

import regex

_UNSEEN = regex.compile(r"[\p{Cc}\p{Cs}\p{Default_Ignorable_Code_Point}]")


def visible(text: str) -> str:
    """Spells out characters that print as nothing, reorder text or steer a terminal."""
    return _UNSEEN.sub(lambda found: f"‹U+{ord(found[0]):04X}›", text)
