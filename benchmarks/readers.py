"""python -m benchmarks.readers [--rows N]

Streams generated files through the reader, each in a process of its own, and fails if the peak
memory after all rows is over a tenth above that after the first tenth.
"""

import argparse
import csv
import json
import os
import random
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.script import print_table
from benchmarks.speed.load import peak_megabytes
from scad.corpus import read_rows

REVIEWS = Path(__file__).parents[1] / "examples" / "reviews.jsonl"
FORMATS = {"CSV": "a.csv", "JSON Lines": "a.jsonl", "JSON array": "a.json", "Parquet": "a.parquet"}
GROWTH = 1.1


def records(rows: int) -> Iterator[dict]:
    texts, generator = [row.text[:200] for row in read_rows(REVIEWS)], random.Random(0)
    for number in range(rows):
        yield {"id": number, "text": f"{generator.choice(texts)} #{number}", "stars": number % 5}


def generate(path: Path, rows: int) -> None:
    if path.suffix == ".parquet":
        import pyarrow.json
        import pyarrow.parquet

        # One row group, the hardest to stream.
        table = pyarrow.json.read_json(path.with_suffix(".jsonl"))
        pyarrow.parquet.write_table(table, path, row_group_size=rows)
        return
    with path.open("w", newline="", encoding="utf-8") as file:
        if path.suffix == ".csv":
            writer = csv.DictWriter(file, ["id", "text", "stars"])
            writer.writeheader()
            writer.writerows(records(rows))
        elif path.suffix == ".jsonl":
            file.writelines(json.dumps(record) + "\n" for record in records(rows))
        else:
            with path.with_suffix(".jsonl").open() as lines:
                file.writelines(("," if n else "[") + line for n, line in enumerate(lines))
            file.write("]")


def stream(path: Path, rows: int) -> tuple[float, float, float]:
    """Rows a CPU second, and the peak megabytes after a tenth of the rows and after all."""
    began, early, count = time.process_time(), 0.0, 0
    for count, _ in enumerate(read_rows(path), 1):
        if count == rows // 10:
            early = peak_megabytes(os.getpid())
    assert count == rows
    return rows / (time.process_time() - began), early, peak_megabytes(os.getpid())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows, table, grown = parser.parse_args().rows, [], []
    pool = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, pool:
        for name, file in FORMATS.items():
            path = Path(folder, file)
            pool.submit(generate, path, rows).result()
            rate, early, late = pool.submit(stream, path, rows).result()
            figures = path.stat().st_size / 1e6, round(rate, -3), early, late
            table.append([name, *(f"{figure:,.0f}" for figure in figures)])
            grown += [name] * (late > GROWTH * early)
    head = ["Format", "File, MB", "Rows a second", "Peak MB after a tenth", "Peak MB after all"]
    print_table(head, table)
    if grown:
        raise SystemExit(f"Memory grew with the rows: {', '.join(grown)}")


if __name__ == "__main__":
    main()
