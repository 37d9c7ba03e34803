"""Time and peak memory of `scad review --report` on rejected files of several shapes.

python -m benchmarks.review [--rows 100000]
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.script import print_table
from scad.corpus import read_rows
from scad.verdict import Repaired, Suspect, Verdict

EXAMPLES = Path(__file__).parents[1] / "examples/reviews.jsonl"
START = datetime(2026, 5, 4, tzinfo=UTC)
MOST_SECONDS, MOST_MB = 30, 500
# Sentences in a text, callers, and rows of one search; half of the rows belong to searches.
SHAPES = {
    "Sentences": (1, 8, 50),
    "Long reviews": (25, 8, 50),
    "A caller and a search for each row": (1, 10**9, 1),
}


def rows(count: int, sentences: int, callers: int, search_rows: int) -> Iterator[dict]:
    """A week of made-up rejections, every text distinct."""
    rng = random.Random(0)
    examples = [row.text for row in read_rows(EXAMPLES)]
    for number in range(count):
        family = number // (2 * search_rows) if number % 2 else None
        source = rng if family is None else random.Random(family)
        clean = " ".join(source.choices(examples, k=sentences))
        word = rng.choice(clean.split())
        start, typo = clean.index(word), f"{word}{number}"
        text = clean.replace(word, typo, 1)
        alone = family is None
        verdict = Verdict(
            *(True, 3.1, 0.002, "POSITIVE", 0.91, 0, -80.0, 9.0, 2.0),
            suspects=(Suspect(start, start + len(typo), typo, word, "spelling"),) if alone else (),
            probabilities=(0.09, 0.91),
            reason="tampered" if alone else "search",
            repaired=Repaired(clean, "NEGATIVE", 0.97, (0.97, 0.03)) if alone else None,
        )
        yield {
            "time": (START + timedelta(weeks=number / count)).isoformat(timespec="seconds"),
            "request_id": f"{rng.getrandbits(64):016x}",
            "caller": f"caller-{rng.randrange(callers)}",
            "action": "shadowed",
            "family": None if alone else f"{family:016x}",
            "text": text,
            **verdict.as_dict(),
        }


def measure(file: Path, page: Path) -> tuple[float, float]:
    """Seconds, and peak resident megabytes."""
    command = [sys.executable, "-m", "scad", "review", file, "--report", page]
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("scad review failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    count = parser.parse_args().rows
    table, within = [], True
    with tempfile.TemporaryDirectory() as folder:
        file, page = Path(folder, "rejected.jsonl"), Path(folder, "page.html")
        for name, shape in SHAPES.items():
            with file.open("w") as out:
                out.writelines(json.dumps(row) + "\n" for row in rows(count, *shape))
            seconds, peak = measure(file, page)
            within &= seconds <= MOST_SECONDS and peak <= MOST_MB
            file_mb, page_mb = (path.stat().st_size / 1e6 for path in (file, page))
            table.append([name, round(file_mb), f"{seconds:.1f}", round(peak), f"{page_mb:.1f}"])
    print_table([f"{count:,} rows", "File, MB", "Seconds", "Peak memory, MB", "Page, MB"], table)
    if not within:
        raise SystemExit(f"over {MOST_SECONDS} s or {MOST_MB} MB")


if __name__ == "__main__":
    main()
