"""What the benchmark scripts share: their common flags, cached figures, and Markdown tables."""

import argparse
import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from scad.corpus import read_records


def common_flags(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--cache", type=Path, default=Path(".cache/benchmarks"))
    parser.add_argument("--threads", type=int)
    return parser


def read(path: Path) -> list[dict]:
    return [dict(record) for _, record in read_records(path)]


def write(path: Path, records: Iterable[dict]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def kept(path: Path, measure: Callable[[], object]):
    """What `measure` returns, from a JSON file once it has run."""
    if not path.exists():
        path.write_text(json.dumps(measure()))
    return json.loads(path.read_text())


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A float is a share, and prints in percent."""
    print()
    for line in (header, ["---"] * len(header), *rows):
        cells = (f"{100 * cell:.1f}" if isinstance(cell, float) else str(cell) for cell in line)
        print("| " + " | ".join(cells) + " |", flush=True)
