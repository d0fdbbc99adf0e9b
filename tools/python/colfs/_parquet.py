"""Writes a stream of batches as a Parquet file."""

import os
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from colfs._errors import invalid

ROW_GROUP_ROWS = 1 << 20
ROW_GROUP_BYTES = 128 << 20


def _row_groups(batches: pa.RecordBatchReader) -> Iterator[pa.Table]:
    group: list[pa.RecordBatch] = []
    rows = size = 0
    for batch in batches:
        group.append(batch)
        rows, size = rows + len(batch), size + batch.nbytes
        if rows >= ROW_GROUP_ROWS or size >= ROW_GROUP_BYTES:
            yield pa.Table.from_batches(group)
            group, rows, size = [], 0, 0
    if group:
        yield pa.Table.from_batches(group)


def _check_dates(table: pa.Table) -> None:
    """Parquet's dates are 32-bit, and its writer lets a wider one wrap around."""
    for name, column in zip(table.column_names, table.columns, strict=True):
        if column.type == pa.date64() and column.cast(pa.date32()).cast(pa.date64()) != column:
            raise invalid(f"column {name} has a date that Parquet cannot hold")


def write(batches: pa.RecordBatchReader, file: Path) -> None:
    """The file appears whole or not at all."""
    if file.exists() and not file.is_file():
        raise invalid(f"{file} is not a regular file")
    partial = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        with pq.ParquetWriter(partial, batches.schema, compression="zstd") as writer:
            for group in _row_groups(batches):
                _check_dates(group)
                writer.write_table(group, row_group_size=len(group))
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
