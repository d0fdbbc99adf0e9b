"""Reading one version of a dataset."""

import ctypes
import errno
import operator
import os
import weakref
from collections.abc import Iterable
from functools import cached_property

import pyarrow as pa

from colfs._errors import Error, RangeError, invalid
from colfs._library import (
    READ_BLOBS,
    ArrowStruct,
    PathLike,
    ReadOptions,
    Strings,
    call,
    call_for_stream,
    encode_path,
    lib,
    read_options,
)


class Dataset:
    """One version of a dataset. It never changes, and threads and forked children may share it.

    `columns` lists names, in the order wanted. `where` lists predicates that must all hold, such
    as "city=Oslo" or "fare.gt.50". One string stands for a list of one.
    """

    def __init__(self, path: PathLike, version: int | None = None) -> None:
        if version is not None and not 0 < operator.index(version) < 2**63:
            raise invalid(f"versions are counted from 1, so there is no version {version}")
        self._handle = ctypes.c_void_p()
        call("open", encode_path(path), version or 0, self._handle)
        # At exit, another thread may still be reading.
        weakref.finalize(self, lib.colfs_close, self._handle).atexit = False  # type: ignore[misc]

    @property
    def path(self) -> str:
        """STORE/NAME, as an absolute path."""
        return os.fsdecode(lib.colfs_path(self._handle))

    @property
    def version(self) -> int:
        return int(lib.colfs_version(self._handle))

    @cached_property
    def schema(self) -> pa.Schema:
        """The columns that a scan gives unless told otherwise: all but the blob ones."""
        return self._schema(read_options())

    @property
    def blob_columns(self) -> list[str]:
        """The names of the columns that hold files."""
        plain = set(self.schema.names)
        names = self._schema(read_options(flags=READ_BLOBS)).names
        return [name for name in names if name not in plain]

    def count_rows(self, where: Strings | None = None) -> int:
        rows = ctypes.c_uint64()
        call("count", self._handle, read_options(where=where), rows)
        return rows.value

    def to_batches(
        self,
        columns: Strings | None = None,
        where: Strings | None = None,
        batch_size: int | None = None,
    ) -> pa.RecordBatchReader:
        """Iterate over the rows in batches: of `batch_size` rows, or else as they are stored."""
        return call_for_stream("scan", self._handle, read_options(columns, where, batch_size))

    def to_table(self, columns: Strings | None = None, where: Strings | None = None) -> pa.Table:
        return _read_all(self.to_batches(columns, where))

    def take(
        self, rows: Iterable[int], columns: Strings | None = None, where: Strings | None = None
    ) -> pa.Table:
        """The listed rows, counted from 0 among those that match. Blob columns come too."""
        numbers = _row_numbers(rows)
        options = read_options(columns, where, flags=READ_BLOBS)
        try:
            batches = call_for_stream("take", self._handle, options, numbers, len(numbers))
        except Error as error:
            if error.errno == errno.ERANGE:
                raise RangeError(*error.args) from None
            raise
        return _read_all(batches)

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        return self.to_batches().__arrow_c_stream__(requested_schema)

    def __reduce__(self) -> tuple[type["Dataset"], tuple[str, int]]:
        return type(self), (self.path, self.version)

    def __repr__(self) -> str:
        return f"colfs.open({self.path!r}, version={self.version})"

    def _schema(self, options: ReadOptions) -> pa.Schema:
        schema = ArrowStruct()
        call("schema", self._handle, options, schema)
        return pa.Schema._import_from_c(ctypes.addressof(schema))


def open(path: PathLike, version: int | None = None) -> Dataset:
    """Open STORE/NAME or MNT/NAME, at a version or else at the newest."""
    return Dataset(path, version)


def _row_number(row: int) -> int:
    # A mask would otherwise be read as rows 0 and 1.
    if isinstance(row, bool) or getattr(row, "dtype", None) == "bool":
        raise TypeError("rows are listed by number, not by a mask")
    number = operator.index(row)
    if not 0 <= number < 2**64:
        raise RangeError(errno.ERANGE, f"rows are counted from 0, so there is no row {number}")
    return number


def _row_numbers(rows: Iterable[int]) -> "ctypes.Array[ctypes.c_uint64]":
    if isinstance(rows, pa.Array | pa.ChunkedArray):
        rows = rows.to_pylist()
    numbers = [_row_number(row) for row in rows]
    return (ctypes.c_uint64 * len(numbers))(*numbers)


def _read_all(batches: pa.RecordBatchReader) -> pa.Table:
    try:
        return batches.read_all()
    except (OSError, pa.ArrowInvalid) as error:
        # pyarrow passes the engine's message on, but not its code.
        raise Error(errno.EIO, str(error)) from None
