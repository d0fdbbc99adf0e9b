"""Parquet files, and directories of them, as streams of batches."""

import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from colfs._errors import invalid

BATCH_ROWS = 65536
ROW_GROUP_ROWS = 1 << 20
ROW_GROUP_BYTES = 128 << 20
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def _walk(folder: Path) -> Iterator[Path]:
    """Unlike rglob, this follows links and passes over nothing that it cannot read."""
    for path in folder.iterdir():
        # Names such as _SUCCESS and .part-0.crc are a writer's bookkeeping.
        if path.name[0] in "._" and "=" not in path.name:
            continue
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            yield from _walk(path)
        elif stat.S_ISREG(mode):
            yield path


def _files_below(root: Path) -> list[Path]:
    files = sorted(
        _walk(root),
        key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)),
    )
    if not files:
        raise invalid(f"{root} holds no Parquet files")
    return files


def _partition(root: Path, file: Path) -> dict[str, str | None]:
    pairs = (part.split("=", 1) for part in file.relative_to(root).parts[:-1] if "=" in part)
    return {unquote(k): None if v == NULL_PARTITION else unquote(v) for k, v in pairs}


def _partition_fields(partitions: list[dict[str, str | None]]) -> dict[str, pa.DataType]:
    """A key is typed only if each value reads back as it is spelled, so that 007 stays."""
    fields = {}
    for key in dict.fromkeys(key for partition in partitions for key in partition):
        texts = pa.array([partition.get(key) for partition in partitions], pa.string())
        fields[key] = pa.string()
        for candidate in pa.int64(), pa.date32():
            try:
                if texts.cast(candidate).cast(pa.string()) == texts:
                    fields[key] = candidate
            except pa.ArrowInvalid:
                continue
    return fields


def _int96_values(file: Path, column: str, unit: str) -> Iterator[pa.Array]:
    with pq.ParquetFile(file, coerce_int96_timestamp_unit=unit) as parquet:
        for batch in parquet.iter_batches(BATCH_ROWS, columns=[column]):
            yield batch[0].cast(pa.int64())


def _int96_unit(files: list[Path]) -> str:
    """Old timestamps wrap around in nanoseconds outside the years 1677 to 2262, in silence."""
    far = fine = None
    for file in files:
        with pq.ParquetFile(file) as parquet:
            columns = [c.path for c in parquet.schema if c.physical_type == "INT96"]
            columns = [name for name in columns if name in parquet.schema_arrow.names]
        for name in columns:
            both = _int96_values(file, name, "us"), _int96_values(file, name, "ns")
            for micros, nanos in zip(*both, strict=True):
                if pc.any(pc.greater_equal(pc.abs(micros), 2**63 // 1000)).as_py():
                    far = name
                if pc.any(pc.not_equal(pc.multiply(micros, 1000), nanos)).as_py():
                    fine = name
    if far and fine:
        raise invalid(
            f"column {fine} needs nanoseconds, but column {far} has a time outside the years "
            "1677 to 2262 that they can hold; save the file again without INT96 timestamps"
        )
    return "us" if far else "ns"


def _fill(batch: pa.RecordBatch, partition: dict[str, str | None], to: pa.Schema) -> pa.RecordBatch:
    if batch.schema.names == to.names:
        return batch.cast(to)
    columns = [
        batch[field.name].cast(field.type)
        if field.name in batch.schema.names
        else pa.repeat(partition[field.name], len(batch)).cast(field.type)
        if field.name in partition
        else pa.nulls(len(batch), field.type)
        for field in to
    ]
    return pa.record_batch(columns, schema=to)


def read(root: Path) -> pa.RecordBatchReader:
    """Read a file, or every file below a directory, where KEY=VALUE folders become columns."""
    files = _files_below(root) if root.is_dir() else [root]
    partitions = [_partition(root, file) for file in files]
    unit = _int96_unit(files)

    def open_file(file: Path) -> pq.ParquetFile:
        return pq.ParquetFile(file, coerce_int96_timestamp_unit=unit, buffer_size=1 << 20)

    schemas = [open_file(file).schema_arrow for file in files]
    stored = pa.unify_schemas(schemas) if len(schemas) > 1 else schemas[0]
    keys = [pair for pair in _partition_fields(partitions).items() if pair[0] not in stored.names]
    schema = pa.schema([*(field.with_nullable(True) for field in stored), *keys])

    def batches() -> Iterator[pa.RecordBatch]:
        for file, partition in zip(files, partitions, strict=True):
            with open_file(file) as parquet:
                for batch in parquet.iter_batches(BATCH_ROWS):
                    yield _fill(batch, partition, schema)

    return pa.RecordBatchReader.from_batches(schema, batches())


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
