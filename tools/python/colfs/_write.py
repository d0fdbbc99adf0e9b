"""Writing Arrow data as one version of a dataset."""

import ctypes
import itertools
import warnings
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import pyarrow as pa

from colfs._dataset import Dataset
from colfs._errors import Error, invalid
from colfs._library import ArrowStruct, PathLike, Renamed, call, encode_path, write_options

Mode = Literal["create", "append", "overwrite"]


def _batches_of(data: Any) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    if isinstance(data, Mapping):
        data = pa.table(data)
    if not isinstance(data, pa.RecordBatchReader) and hasattr(data, "__arrow_c_stream__"):
        data = pa.RecordBatchReader.from_stream(data)
    if isinstance(data, pa.RecordBatchReader):
        return data.schema, iter(data)
    batches = iter(data)
    first = next(batches, None)
    if first is None:
        raise invalid("there are no batches, and so no schema; write an empty table instead")
    if not isinstance(first, pa.RecordBatch):
        raise TypeError(f"cannot write {type(data).__name__}: it gives no Arrow record batches")
    return first.schema, itertools.chain([first], batches)


def call_with_rows(name: str, path: PathLike, options: object, data: Any, *more: object) -> None:
    """Call a function of the library that reads a stream. What the source raises is raised here."""
    schema, batches = _batches_of(data)
    raised: list[BaseException] = []

    # Coming back to Python for each batch also lets Ctrl-C through.
    def checked() -> Iterator[pa.RecordBatch]:
        try:
            for batch in batches:
                if not isinstance(batch, pa.RecordBatch):
                    raise TypeError(f"expected a record batch, not {type(batch).__name__}")
                if batch.schema.names != schema.names or batch.schema.types != schema.types:
                    raise invalid(f"a batch has the columns\n{batch.schema}\nafter\n{schema}")
                yield (
                    batch
                    if batch.schema == schema
                    else pa.record_batch(batch.columns, schema=schema)
                )
        except BaseException as error:
            raised.append(error)
            raise

    encoded, stream = encode_path(path), ArrowStruct()
    pa.RecordBatchReader.from_batches(schema, checked())._export_to_c(ctypes.addressof(stream))
    try:
        call(name, encoded, options, stream, *more)
    except Error:
        if raised and not isinstance(raised[0], GeneratorExit):
            raise raised[0] from None
        raise


def write(data: Any, path: PathLike, mode: Mode = "create") -> Dataset:
    """Write rows to STORE/NAME or MNT/NAME, whole or not at all, and open the newest version.

    `data` is anything with `__arrow_c_stream__` (a pyarrow table or reader, a DuckDB result, a
    Polars or pandas frame), an iterable of record batches, or a dict of columns. A column whose
    name cannot be a file's is renamed, with a warning.
    """
    renames: list[bytes] = []
    options = write_options(mode)
    options.renamed = Renamed(lambda _, line: renames.append(line))
    call_with_rows("write", path, options, data)
    for line in renames:
        warnings.warn(line.decode(errors="replace"), stacklevel=2)
    return Dataset(path)
