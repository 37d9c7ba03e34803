"""Results as Parquet, whose kept columns have the types that a join needs."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet

from scad.corpus.parquet import column_types
from scad.results.columns import OWN_COLUMNS, own_fields, to_json
from scad.results.rows import Source
from scad.results.writers import Chunks

_GROUP_BYTES = 2**24
_MISFITS = (pa.ArrowException, OverflowError, UnicodeEncodeError)
_TEXT, _WHOLE, _REAL = pa.string(), pa.int64(), pa.float64()
_SUSPECT = {"start": _WHOLE, "end": _WHOLE, "text": _TEXT, "repair": _TEXT, "kind": _TEXT}
_OWN_TYPES = dict.fromkeys(OWN_COLUMNS, _REAL) | {
    **dict.fromkeys(("reason", "label", "error"), _TEXT),
    **dict.fromkeys(("line", "subspace"), _WHOLE),
    "reject": pa.bool_(),
    "suspects": pa.list_(pa.struct(_SUSPECT)),
    "repaired": pa.struct({"text": _TEXT, "label": _TEXT, "confidence": _REAL}),
}


def kept_types(source: Path, keep: Sequence[str], chunks: Iterable[Sequence[Source]]) -> list[Any]:
    """A Parquet column's own type; for another, the one that holds all its values, or string."""
    found = [pa.null()] * len(keep)
    for chunk in chunks:
        columns = zip(*(row.kept for row in chunk), strict=True)
        found = [_widened(kind, values) for kind, values in zip(found, columns, strict=True)]
    declared = column_types(source) if source.suffix.lower() == ".parquet" else {}
    return [
        _storable(declared.get(field.lower(), kind), kind)
        for field, kind in zip(keep, found, strict=True)
    ]


def _widened(kind: Any, values: Sequence[object]) -> Any:
    try:
        schemas = [pa.schema({"": one}) for one in (kind, pa.array(values).type)]
        wider = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except _MISFITS:
        return _TEXT
    return _TEXT if "struct<>" in str(wider) else wider  # Parquet has no empty struct


def _storable(declared: Any, found: Any) -> Any:
    if pa.types.is_dictionary(declared):
        return declared.value_type
    split_into_texts = pa.types.is_nested(declared) and found == _TEXT
    return _TEXT if split_into_texts or pa.types.is_null(declared) else declared


def write_parquet(
    file: BinaryIO, kept: Sequence[str], chunks: Chunks, types: Sequence[Any]
) -> None:
    schema = pa.schema([*zip(kept, types, strict=True), *_OWN_TYPES.items()])
    with pyarrow.parquet.ParquetWriter(file, schema) as writer:
        group, size = [], 0
        for chunk in chunks:
            rows = [{"line": result.line} | own_fields(result) for result in chunk]
            own = ([row.get(name) for row in rows] for name in OWN_COLUMNS)
            columns = (*zip(*(result.kept for result in chunk), strict=True), *own)
            group.append(pa.record_batch(list(map(_array, columns, schema.types)), schema=schema))
            size += group[-1].nbytes
            if size >= _GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group))
                group, size = [], 0
        if group:
            writer.write_table(pa.Table.from_batches(group))


def _array(values: Sequence[object], kind: Any) -> Any:
    if kind == _TEXT:
        values = [v if v is None or isinstance(v, str) else to_json(v) for v in values]
    try:
        return pa.array(values, kind)
    except UnicodeEncodeError:
        return pa.array(_encodable(list(values)), kind)
    except _MISFITS:  # times in nanoseconds are read as strings
        return pa.array(values).cast(kind, safe=False)


def _encodable(value: Any) -> Any:
    """UTF-8 cannot hold a lone surrogate, which JSON can."""
    if isinstance(value, dict):
        return {name: _encodable(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_encodable, value))
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value
