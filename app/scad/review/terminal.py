"""The summary as plain text."""

from collections.abc import Sequence
from datetime import datetime

from scad.pages.marks import Run
from scad.pages.visible import counted, shorten, visible
from scad.review.summary import Summary, Tally, Text

_ROWS = 10
_TEXT_CHARACTERS = 240


def format_summary(summary: Summary) -> str:
    lines = []
    if summary.torn:
        torn = counted(len(summary.torn), "torn line")
        lines.append(f"Skipped {torn}; the first is {summary.torn[0]}.")
    if summary.period is None:
        return "\n".join([*lines, "No rejections."])

    total, (first, last) = summary.total, summary.period
    lines += [
        f"{counted(total.rejections, 'rejection')} of {counted(total.texts, 'distinct text')}, "
        f"from {minute(first)} to {minute(last)} UTC.",
        f"By reason: {total.tampered:,} tampered, {total.search:,} search. "
        f"--mode repair has an answer for {total.repairable:,}.",
    ]
    if summary.actions:
        lines.append(f"What the server did: {_listed(summary.actions)}.")
    lines += _tallies("Caller", summary.callers[:_ROWS], len(summary.callers))
    busiest = sorted(summary.hours, key=lambda pair: pair[1].rejections)[-_ROWS:]
    hours = [(minute(hour), tally) for hour, tally in sorted(busiest, key=lambda pair: pair[0])]
    lines += _tallies("Hour (UTC)", hours, len(summary.hours))

    lines += ["", "Label as sent -> after the repair"]
    lines += [
        f"{count:>9,}  {before} -> {after or '(no repair)'}"
        for before, after, count in summary.labels[:_ROWS]
    ]
    if searches := summary.searches[:_ROWS]:
        lines += ["", f"Searches ({len(searches)} of {total.searches:,}, the largest first)"]
    for search in searches:
        lines += [
            f"{search.rejections:>9,}  {minute(search.first)} to {minute(search.last)}; "
            f"callers: {_listed(search.callers)}; labels: {_listed(search.labels)}",
            f"{'':11}{_marked(search.texts[0].row.runs)}",
        ]
    if texts := summary.texts[:_ROWS]:
        heading = f"{len(texts)} of {summary.texts_outside_searches:,}, the most frequent first"
        lines += ["", f"Other texts ({heading}), with [suspect -> repair]"]
    for text in texts:
        lines += _text(text)
    lines += [
        "",
        'To overrule a rejection, list the text under allow = ["..."] in the --policy-file, or its',
        'digest under allow_sha256 = ["..."], and send the server SIGHUP.',
    ]
    return "\n".join(lines)


def minute(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M}"


def _listed(counts: Sequence[tuple[str, int]]) -> str:
    shown = ", ".join(f"{name} {count:,}" for name, count in counts[:5])
    return shown + (f" and {len(counts) - 5:,} more" if len(counts) > 5 else "")


def _tallies(title: str, rows: Sequence[tuple[str, Tally]], count: int) -> list[str]:
    title += f", top {len(rows)} of {count:,}" if count > len(rows) else ""
    width = max(len(title), *(len(name) for name, _ in rows))
    return [
        "",
        f"{title:<{width}}  rejections  tampered    search  repairable",
        *(
            f"{name:<{width}}{t.rejections:>12,}{t.tampered:>10,}{t.search:>10,}{t.repairable:>12,}"
            for name, t in rows
        ),
    ]


def _text(text: Text) -> list[str]:
    row = text.row
    labels = f"{row.label} -> {row.repaired.label if row.repaired else '(no repair)'}"
    return [
        f"{text.count:>9,}  {_marked(row.runs)}",
        f"{'':11}{visible(labels)}; sha256 {text.sha256}",
    ]


def _marked(runs: Sequence[Run]) -> str:
    parts = (r.text if r.instead_of is None else f"[{r.text} -> {r.instead_of}]" for r in runs)
    return visible(shorten("".join(parts), _TEXT_CHARACTERS))
