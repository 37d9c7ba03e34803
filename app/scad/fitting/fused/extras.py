"""What honest texts hold beside words: links, names, numbers, codes, tags and emoji."""

import random
import string
from collections.abc import Sequence

EMOJI = ("😀", "😡", "👍🏽", "❤️", "🙄", "👩‍💻", "🎉", ":)", ":-(")
_MARKS = (
    *("<br />", "<br /><br />", "<br>", "<p>", "</p>", "&amp;", "&quot;", "&gt;", "-->", "***"),
    *("^_^", "<3", ":D", "¯\\_(ツ)_/¯", "★★★☆☆", "•", "™", "w/", "b/c", "n/a", "e.g.", "a.m."),
)
# A "9" is any digit, and an "A" any capital.
_NUMBERS = "9/99 99/99/9999 99.9.99 9999-99-99 9:99 9:99pm 9/9 9.9/10 $99 $9.99 £9,999 99% #9999"
_NUMBERS += " 999-999-9999 v9.9.99 9x9 99hrs 9min 99k 9-9 999s +99"
_CODES = "AA AAA AAA AAAA A.A. A.A.A. AAA-AAA A&A AA999 AA9999 A9A-99999 AAA-9999 A99AA9A9AA"
_SYLLABLES = [
    a + b for a in "bcdfghjklmnprstvwyz" for b in ("a", "e", "i", "o", "u", "an", "el", "ar", "ov")
]


def extra(words: Sequence[str], rng: random.Random) -> str:
    """Links, handles and hashtags are made of these `words`."""

    def jumble(alphabet: str, length: int) -> str:
        return "".join(rng.choices(alphabet, k=length))

    def name() -> str:
        return "".join(rng.choices(_SYLLABLES, k=rng.randint(2, 3))).title()

    def filled(patterns: str) -> str:
        alphabets = {"9": string.digits, "A": string.ascii_uppercase}
        return "".join(rng.choice(alphabets.get(c, c)) for c in rng.choice(patterns.split()))

    some = rng.choices(words or [name()], k=rng.choice([1, 2, 2, 3]))
    glued = "".join(map(rng.choice([str.title, str.lower]), some))
    site = rng.choice([name().lower(), jumble(string.ascii_lowercase, rng.randint(1, 4)), glued])
    host = f"{site}.{rng.choice(['com', 'co', 'ly', 'org', 'be', 'gl', 'me', 'co.uk'])}"
    path = jumble(string.ascii_letters + 2 * string.digits, rng.randint(4, 10))
    return rng.choice(
        [
            f"http{rng.choice(['s', ''])}://{host}/{path}",
            rng.choice([f"www.{host}/{some[0]}?id={path}", f"{name().lower()}@{host}"]),
            filled(_NUMBERS),
            filled(_NUMBERS),
            filled(_CODES),
            filled(_CODES),
            rng.choice([f"{name()} {name()}", name(), f"{name()}'s"]),
            f"@{rng.choice([name().lower(), glued])}{rng.choice(['', '_', '_tv', '87', '2k4'])}",
            f"#{rng.choice([glued, glued, filled(_CODES)])}",
            rng.choice(_MARKS),
            rng.choice([*_MARKS, *EMOJI]),
        ]
    )
