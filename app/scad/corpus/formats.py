"""A reader of numbered records for each file format, chosen by the file's name."""

import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from scad.corpus.lines import read_lines, unreadable
from scad.corpus.tables import read_csv, read_tsv
from scad.errors import InputError

Record = Mapping[str, object]
Records = Iterator[tuple[int, Record]]

_PARQUET_BATCH_ROWS = 1024


def read_records(path: str | Path) -> Records:
    """Stream (line, record) for each row that is not blank. Column names are in lower case."""
    path = Path(path)
    name = path.name.lower()
    if name.endswith(".parquet"):
        return _read_parquet(path)
    for suffix, reader in _TEXT_FORMATS.items():
        if name.removesuffix(".gz").endswith(suffix):
            return reader(path)
    raise InputError(
        f"{path}: unknown format; the name must end in {', '.join(_TEXT_FORMATS)} "
        "(each with or without .gz) or .parquet"
    )


def _read_txt(path: Path) -> Records:
    for number, line in read_lines(path):
        if line.strip():
            yield number, {"text": line.rstrip("\r\n")}


def _read_jsonl(path: Path) -> Records:
    for number, line in read_lines(path):
        if not line.strip():
            continue
        try:
            value = json.loads(line)
        except (ValueError, RecursionError) as error:
            reason = error.msg if isinstance(error, json.JSONDecodeError) else "too large a value"
            cause = f"not JSON ({reason}); each line must be one whole object"
            raise unreadable(path, number, cause) from error
        if isinstance(value, str):
            value = {"text": value}
        if not isinstance(value, dict):
            raise unreadable(path, number, "each line must be one JSON object or string")
        yield number, value


class _ParquetRecord(Mapping[str, object]):
    """Converts cells on demand: some, such as nanosecond times, have no Python value."""

    def __init__(self, columns: Mapping[str, Any], index: int) -> None:
        self._columns = columns
        self._index = index

    def __getitem__(self, name: str) -> object:
        return self._columns[name][self._index].as_py()

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)


def _read_parquet(path: Path) -> Records:
    import pyarrow
    import pyarrow.parquet

    number = 0
    try:
        # Given a name, pyarrow would also accept a URL.
        with path.open("rb") as file:
            for batch in pyarrow.parquet.ParquetFile(file).iter_batches(_PARQUET_BATCH_ROWS):
                names = [name.lower() for name in batch.schema.names]
                if len(set(names)) < len(names):
                    raise InputError(f"{path}: a column name occurs twice in {names}")
                columns = dict(zip(names, batch.columns, strict=True))
                for index in range(batch.num_rows):
                    number += 1
                    yield number, _ParquetRecord(columns, index)
    except (OSError, pyarrow.ArrowException) as error:
        raise InputError(f"{path}, row {number + 1}: cannot read as Parquet ({error})") from error


_TEXT_FORMATS: dict[str, Callable[[Path], Records]] = {
    ".txt": _read_txt,
    ".csv": read_csv,
    ".tsv": read_tsv,
    ".jsonl": _read_jsonl,
    ".ndjson": _read_jsonl,
}
