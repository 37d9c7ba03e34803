"""The summary as one HTML page."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from scad import pages
from scad.pages.marks import variations
from scad.review.summary import NO_CALLER, Summary, Tally
from scad.review.terminal import minute

_HOUR = timedelta(hours=1)
_MOST_BARS = 168


@dataclass
class Bar:
    start: datetime
    tampered: int = 0
    search: int = 0


def render_page(summary: Summary) -> str:
    hours_a_bar, chart = bars(summary.hours) if summary.hours else (1, [])
    return pages.render(
        "scad.review",
        summary=summary,
        bars=chart,
        hours_a_bar=hours_a_bar,
        highest=max((bar.tampered + bar.search for bar in chart), default=1),
        no_caller=NO_CALLER,
        variations=variations,
        minute=minute,
    )


def bars(hours: Sequence[tuple[datetime, Tally]]) -> tuple[int, list[Bar]]:
    """The hours in each bar, and the bars. Quiet hours keep their place on the axis."""
    first = hours[0][0]
    span = (hours[-1][0] - first) // _HOUR + 1
    step = math.ceil(span / _MOST_BARS)
    chart = [Bar(first + place * step * _HOUR) for place in range(math.ceil(span / step))]
    for hour, tally in hours:
        bar = chart[(hour - first) // _HOUR // step]
        bar.tampered += tally.tampered
        bar.search += tally.search
    return step, chart
