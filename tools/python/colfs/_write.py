"""Writing Arrow data as one version of a dataset."""

import ctypes
import itertools
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, overload

import pyarrow as pa

from colfs._dataset import Dataset
from colfs._errors import Error, invalid
from colfs._library import (
    DRY_RUN,
    NESTED,
    STRICT,
    UPDATE_ONLY,
    ArrowStruct,
    PathLike,
    Result,
    Strings,
    WriteOptions,
    call,
    encode_assignments,
    encode_path,
    encode_strings,
    read_options,
    warning_of_notes,
    where_stages,
    write_options,
)

Mode = Literal["create", "append", "overwrite", "merge", "columns"]
Files = PathLike | Iterable[PathLike]


def result_of(options: WriteOptions) -> Result:
    made = options.result.contents
    return Result(made.version or None, made.added, made.changed, made.removed, made.unchanged)


def change(name: str, path: PathLike, options: WriteOptions, *more: object) -> Result:
    """Call a function of the library that changes a dataset, and warn of its notes."""
    with warning_of_notes() as note:
        options.note = note
        call(name, encode_path(path), options, *more)
    return result_of(options)


def _from_pandas(frame: Any) -> pa.Table:
    # Integers without a name are what is left of row numbers. Any other index holds data.
    numbering = frame.index.names == [None] and frame.index.dtype.kind in "iu"
    # pandas' own metadata would hide that column again, and would outlive a change of type.
    return pa.Table.from_pandas(frame, preserve_index=not numbering).replace_schema_metadata()


def _batches_of(data: Any) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    if "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame):
        data = _from_pandas(data)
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


def _table_options(
    mode: Mode,
    key: Strings | None,
    replace: Strings | None,
    blobs: Strings | None,
    message: str | None,
    if_version: int | None,
    strict: bool,
    update_only: bool,
    dry_run: bool,
) -> WriteOptions:
    flags = strict * STRICT | update_only * UPDATE_ONLY | dry_run * DRY_RUN
    options = write_options(mode, message, if_version, flags)
    options.key, options.key_count = encode_strings(key)
    options.blobs, options.blob_count = encode_strings(blobs)
    if replace is not None:
        if not (stages := where_stages(replace)):
            raise invalid("replace needs a predicate")
        options.replace = ctypes.pointer(read_options(stages=stages))
    return options


def _outcome(path: PathLike, options: WriteOptions) -> Dataset | Result:
    result = result_of(options)
    if options.flags & DRY_RUN:
        return result
    dataset = Dataset(path, result.version)
    dataset.result = result
    return dataset


@overload
def write(
    data: Any, path: PathLike, mode: Mode = ..., *, dry_run: Literal[False] = ..., **options: Any
) -> Dataset: ...
@overload
def write(
    data: Any, path: PathLike, mode: Mode = ..., *, dry_run: Literal[True], **options: Any
) -> Result: ...
def write(  # type: ignore[misc]
    data: Any,
    path: PathLike,
    mode: Mode = "create",
    *,
    key: Strings | None = None,
    replace: Strings | None = None,
    blobs: Strings | None = None,
    message: str | None = None,
    if_version: int | None = None,
    strict: bool = False,
    update_only: bool = False,
    dry_run: bool = False,
) -> Dataset | Result:
    """Write rows to STORE/NAME or MNT/NAME, whole or not at all, and open the version it made.

    `data` is anything with `__arrow_c_stream__` (a pyarrow table or reader, a DuckDB result, a
    Polars or pandas frame), an iterable of record batches, or a dict of columns. A column whose
    name cannot be a file's is renamed, with a warning.

    A merge matches rows by `key`. An append first deletes the rows that the predicates in `replace`
    match. The columns in `blobs` are stored as files. A dry run returns only the counts.
    """
    options = _table_options(
        mode, key, replace, blobs, message, if_version, strict, update_only, dry_run
    )
    with warning_of_notes() as note:
        options.renamed = options.note = note
        call_with_rows("write", path, options, data)
    return _outcome(path, options)


@overload
def import_files(
    files: Files, path: PathLike, mode: Mode = ..., *, dry_run: Literal[False] = ..., **options: Any
) -> Dataset: ...
@overload
def import_files(
    files: Files, path: PathLike, mode: Mode = ..., *, dry_run: Literal[True], **options: Any
) -> Result: ...
def import_files(  # type: ignore[misc]
    files: Files,
    path: PathLike,
    mode: Mode = "create",
    *,
    key: Strings | None = None,
    replace: Strings | None = None,
    blobs: Strings | None = None,
    message: str | None = None,
    if_version: int | None = None,
    strict: bool = False,
    update_only: bool = False,
    dry_run: bool = False,
    columns: Strings | None = None,
    types: Mapping[str, str] | None = None,
    nulls: Strings | None = None,
    nested: bool = False,
) -> Dataset | Result:
    """As `write`, from table files or directories of them. What was guessed is a warning.

    The last four options are `colfs import`'s --columns, --type, --null and --nested.
    """
    options = _table_options(
        mode, key, replace, blobs, message, if_version, strict, update_only, dry_run
    )
    options.flags |= nested * NESTED
    options.columns, options.column_count = encode_strings(columns)
    options.types, options.type_count = encode_assignments(types or {})
    options.nulls, options.null_count = encode_strings(nulls)
    names = [
        encode_path(file) for file in ([files] if isinstance(files, str | os.PathLike) else files)
    ]
    change("import", path, options, (ctypes.c_char_p * len(names))(*names), len(names))
    return _outcome(path, options)
