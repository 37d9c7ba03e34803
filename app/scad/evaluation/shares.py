"""A share with its 95% interval, where texts are not independent draws."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from scipy.stats import beta


@dataclass(frozen=True)
class Share:
    share: float
    low: float
    high: float
    count: int
    of: int


def share_of(hits: Sequence[bool], groups: Sequence[Hashable]) -> Share | None:
    """The Clopper-Pearson interval at Kish's effective sample size, or None for no texts.

    Texts of one group, such as the repeats of a request or the attacks on one original, are taken
    to stand or fall together, which errs on the wide side.
    """
    if not hits:
        return None
    count, total = sum(hits), len(hits)
    size = total**2 / sum(members**2 for members in Counter(groups).values())
    part, rest = size * count / total, size * (total - count) / total
    low = float(beta.ppf(0.025, part, rest + 1)) if count else 0.0
    high = float(beta.ppf(0.975, part + 1, rest)) if count < total else 1.0
    return Share(count / total, low, high, count, total)
