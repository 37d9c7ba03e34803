"""`scad review`"""

from datetime import datetime
from pathlib import Path

import click

from scad.cli import options
from scad.cli.outputs import OUTPUT, check_outputs

_TIMES = ("%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S%z")


@click.command("review")
@click.argument("files", metavar="FILE...", type=options.FILE, nargs=-1, required=True)
@click.option("--report", type=OUTPUT, help="Write one self-contained HTML page.")
@click.option("--caller", "callers", multiple=True, help="Only this caller. May be repeated.")
@click.option(
    "--since",
    type=click.DateTime(_TIMES),
    metavar="TIME",
    help="Only rows from this time on, such as 2026-05-04 or 2026-05-04T10:00, in UTC.",
)
@click.option(
    "--limit",
    type=click.IntRange(1, 100_000),
    default=300,
    help="Texts on the page, with a fifth as many searches. The counts cover every row.",
)
def command(
    files: tuple[Path, ...],
    report: Path | None,
    callers: tuple[str, ...],
    since: datetime | None,
    limit: int,
) -> None:
    """Sum up what a server wrote to its --rejected-file. Give one FILE for each replica."""
    check_outputs({"--report": report}, files)

    from scad import pages
    from scad.review.page import render_page
    from scad.review.rows import in_utc
    from scad.review.summary import summarise
    from scad.review.terminal import format_summary

    distinct = list({path.resolve(): path for path in files}.values())
    summary = summarise(distinct, limit, callers, since and in_utc(since))
    if report:
        pages.write(report, render_page(summary))
    click.echo(format_summary(summary))
