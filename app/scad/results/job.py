"""`scad score` from top to bottom: check the file, score it in chunks, write."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import BinaryIO

from scad.corpus import Layout, Skipped, read_records
from scad.corpus.entries import Entry, read_entries
from scad.corpus.fields import choices
from scad.errors import InputError
from scad.progress import bar, note
from scad.results.columns import kept_names
from scad.results.rows import Result, Source, chunks, scored, sources
from scad.results.writers import Chunks, replacing, write_csv, write_json_lines
from scad.verdict import Verdict

ENDINGS = (".jsonl", ".ndjson", ".csv", ".parquet")

Score = Callable[[list[str]], list[Verdict]]
Write = Callable[[BinaryIO, Sequence[str], Chunks], None]


@dataclass(frozen=True)
class ScoreJob:
    """Without `out`, the results go to standard output."""

    file: Path
    layout: Layout = field(default_factory=Layout)
    keep: Sequence[str] = ()
    out: Path | None = None


def score_file(job: ScoreJob, load: Callable[[], Score]) -> None:
    """`load` is called once the file has been checked."""
    if job.out:
        _check_target(job.file, job.out)
    write, total = _prepare(job) if job.out or job.keep else (write_json_lines, None)
    names = kept_names(job.keep)
    for asked, name in zip(job.keep, names, strict=True):
        if asked != name:
            note(f"The column {asked!r} is kept as {name!r}")
    skipped, score = Skipped(), load()
    rejected = 0

    def results() -> Iterator[list[Result]]:
        nonlocal rejected
        entries = read_entries(job.file, job.layout, job.keep)
        for chunk in chunks(sources(entries, job.keep, skipped)):
            found = scored(chunk, score)
            rejected += sum(isinstance(one, Verdict) and one.reject for _, _, one in found)
            yield found
            progress.update(len(found))
        if not progress.n:
            raise InputError(f"{job.file} holds no texts")

    target = replacing(job.out) if job.out else nullcontext(sys.stdout.buffer)
    with target as file, bar(total, "Scoring") as progress:
        write(file, names, results())
    texts = progress.n - skipped.count
    note(f"Rejected {rejected:,} of {texts:,} texts" + (f"; wrote {job.out}" if job.out else ""))
    skipped.check(job.file)
    if skipped.count:
        note(f"{skipped.describe(job.file)}. Each has an error row")


def _check_target(file: Path, out: Path) -> None:
    if out.suffix.lower() not in ENDINGS:
        raise InputError(f"--out {out}: the name must end in {', '.join(ENDINGS)}")
    if not out.parent.is_dir():
        raise InputError(f"--out {out}: there is no folder {out.parent}")
    if out.exists() and out.samefile(file):
        raise InputError(f"--out {out} would overwrite the texts")


def _prepare(job: ScoreJob) -> tuple[Write, int]:
    """Reads the whole file, so that a bad row or name costs no scoring. Also counts the rows."""
    if job.file.is_fifo():
        raise InputError(f"{job.file} is a pipe, and --keep and --out read the file twice")
    missing, total = set(job.keep), 0

    def entries() -> Iterator[Entry]:
        for entry in read_entries(job.file, job.layout, job.keep):
            missing.difference_update(entry.kept)
            yield entry

    def counted() -> Iterator[list[Source]]:
        nonlocal total
        for chunk in chunks(sources(entries(), job.keep, Skipped())):
            total += len(chunk)
            yield chunk

    write: Write = write_json_lines
    suffix = job.out.suffix.lower() if job.out else ""
    if suffix == ".parquet":
        from scad.results.parquet import kept_types, write_parquet

        write = partial(write_parquet, types=kept_types(job.file, job.keep, counted()))
    else:
        write = write_csv if suffix == ".csv" else write
        for _ in counted():
            pass
    if missing and total:
        _, first = next(read_records(job.file, job.layout, ()))
        raise InputError(f"{job.file} has no {min(missing)!r}; {choices(first, '--keep')}")
    return write, total
