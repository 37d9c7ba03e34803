"""Parquet, a few rows and only the needed columns at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet

from scad.corpus.layout import Records
from scad.corpus.limits import check_packing
from scad.errors import InputError

# Few, because a dictionary can repeat one huge value in every row at no cost in the file.
_BATCH_ROWS = 32
_BUFFER_BYTES = 2**20


def read_parquet(path: Path, fields: Sequence[str] | None) -> Records:
    """With `fields`, which are dotted paths, the columns that none of them needs hold None."""
    with _opened(path) as file:
        schema = file.schema_arrow
        blank = dict.fromkeys(name.lower() for name in schema.names)
        if len(blank) < len(schema):
            raise InputError(f"{path}: a column name occurs twice in {schema.names}")
        columns = schema.names
        if fields is not None and len(schema) > 1:
            columns = list({part: None for field in fields for part in _needed(schema, field)})
        _check_sizes(path, file.metadata, columns)
        number = 0
        for batch in file.iter_batches(_BATCH_ROWS, columns=columns, use_threads=False):
            records = [blank.copy() for _ in range(batch.num_rows)]
            for name, column in zip(batch.schema.names, batch.columns, strict=True):
                name = name.lower()
                for record, value in zip(records, _values(column), strict=True):
                    record[name] = value
            yield from enumerate(records, number + 1)
            number += len(records)


def column_types(path: Path) -> dict[str, Any]:
    """The Arrow type of each column, by its name in lower case."""
    with _opened(path) as file:
        return {column.name.lower(): column.type for column in file.schema_arrow}


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        # Given a name, pyarrow would also accept a URL.
        with path.open("rb") as file:
            yield pyarrow.parquet.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False)
    except (OSError, ValueError, OverflowError, pyarrow.ArrowException) as error:
        raise InputError(f"{path}: cannot read as Parquet ({error})") from error


def _needed(columns: Any, field: str) -> Iterator[str]:
    """The columns, or the parts of structs, that a dotted path leads into."""
    for column in columns:
        if f"{field.lower()}.".startswith(f"{column.name.lower()}."):
            rest = field[len(column.name) + 1 :]
            inner = rest and pyarrow.types.is_struct(column.type) and [*_needed(column.type, rest)]
            yield from (f"{column.name}.{part}" for part in inner) if inner else [column.name]


def _check_sizes(path: Path, metadata: Any, columns: Sequence[str]) -> None:
    prefixes = tuple(f"{name}." for name in columns)
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for chunk in map(group.column, range(group.num_columns)):
            if f"{chunk.path_in_schema}.".startswith(prefixes):
                sizes = chunk.total_compressed_size, chunk.total_uncompressed_size
                check_packing(path, f"the column {chunk.path_in_schema!r}", *sizes)


def _values(column: Any) -> list[object]:
    # Python's times have no nanoseconds.
    if getattr(column.type, "unit", None) == "ns":
        column = column.cast(pyarrow.string())
    values: list[object] = column.to_pylist()
    return values
