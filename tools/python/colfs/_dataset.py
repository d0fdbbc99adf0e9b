"""Reading one version of a dataset, or a view of it."""

import ctypes
import errno
import io
import operator
import os
import weakref
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from typing import Any, Literal

import pyarrow as pa
import pyarrow.dataset
from pyarrow.dataset import Expression

from colfs import _display, _polars
from colfs._errors import Error, RangeError, invalid
from colfs._file import File
from colfs._library import (
    NEAR,
    NEAREST,
    RANGE,
    READ_BLOBS,
    READ_FLOATS,
    SAMPLE,
    ArrowStruct,
    PathLike,
    ReadOptions,
    Result,
    Stage,
    Strings,
    Version,
    call,
    call_for_json,
    call_for_stream,
    encode_path,
    encode_text,
    encode_version,
    escape,
    lib,
    list_strings,
    read_all,
    read_options,
    warning_of_notes,
    where_stages,
)
from colfs._pushdown import Translator
from colfs._scanner import Scanner
from colfs._values import list_stage

Decimals = Literal["decimal", "float"]
Metric = Literal["cosine", "l2", "dot"]


class _Handle:
    """An open colfs_dataset, which a dataset shares with its views."""

    def __init__(self, path: PathLike, version: Version | None, version_id: str | None) -> None:
        self._as_parameter_ = pointer = ctypes.c_void_p()
        # At exit, another thread may still be reading.
        weakref.finalize(self, lib.colfs_close, pointer).atexit = False  # type: ignore[misc]
        named = encode_version(version), encode_text(version_id)
        call("open_version", encode_path(path), *named, pointer)


@cache
def _posing_as_pyarrow(real: type) -> type:
    """A class that descends from pyarrow's Dataset too. Calling it makes a `real`."""

    def make(_: type, *arguments: object, **named: object) -> Any:
        return real(*arguments, **named)

    members = {"__new__": make, "__module__": real.__module__, "__qualname__": real.__qualname__}
    return type(real.__name__, (real, pyarrow.dataset.Dataset), members)


class Dataset:
    """One version of a dataset. It never changes, and threads and forked children may share it.

    `columns` lists names, in the order wanted. `where` lists predicates that must all hold, such
    as "city=Oslo" or "fare.gt.50", and ".or" joins its two neighbours. One string stands for a
    list of one. `filter` is a pyarrow expression.
    """

    # What the write that returned this dataset did to the rows.
    result: Result | None = None

    def __init__(
        self,
        path: PathLike,
        version: Version | None = None,
        decimals: Decimals = "decimal",
        version_id: str | None = None,
    ) -> None:
        self._flags = _decimal_flags(decimals)
        self._handle = _Handle(path, version, version_id)
        self._stages: tuple[Stage, ...] = ()
        self._columns: list[str] | None = None

    @property
    def path(self) -> str:
        """STORE/NAME, as an absolute path."""
        return os.fsdecode(lib.colfs_path(self._handle))

    @property
    def version(self) -> int:
        return int(lib.colfs_version(self._handle))

    @property
    def version_id(self) -> str:
        """Text that no other version of any dataset has."""
        return str(lib.colfs_version_id(self._handle).decode())

    @cached_property
    def schema(self) -> pa.Schema:
        """The columns that a scan gives unless told otherwise: all but the blob ones."""
        return _schema(self._handle, self._options())

    @property
    def blob_columns(self) -> list[str]:
        """The names of the columns that hold files."""
        plain = set(_schema(self._handle, read_options()).names)
        names = _schema(self._handle, self._options(flags=READ_BLOBS)).names
        return [name for name in self._stored.names if name in names and name not in plain]

    # Views. Each takes the rows of the one before it.

    def where(self, *predicates: str) -> "Dataset":
        """The rows that match."""
        view = self._view(*where_stages(predicates))
        with warning_of_notes() as note:
            options = view._options([])
            options.note = note
            _schema(self._handle, options)
        return view

    def where_in(self, column: str, values: Iterable[object]) -> "Dataset":
        """The rows whose value is one of these."""
        return self._checked(self._view(list_stage(column, values)))

    def select(self, columns: Strings) -> "Dataset":
        view = self._view()
        view._columns = list_strings(columns)
        return self._checked(view)

    def range(self, first: int, last: int) -> "Dataset":
        """Rows by number, from 1, with both ends included."""
        return self._checked(self._view((RANGE, f"{first}-{last}")))

    def sample(self, count: int, seed: int = 0) -> "Dataset":
        """A uniform sample, which is the same for the same version and seed."""
        return self._checked(self._view((SAMPLE, f"{count},{seed}")))

    def near(self, column: str, k: int, predicate: str) -> "Dataset":
        """The first row that matches, and then those whose vectors are nearest to its by cosine."""
        return self._checked(self._view((NEAR, f"{escape(column)},{k},{predicate}")))

    # Reading.

    def count_rows(self, where: Strings | None = None, *, filter: Expression | None = None) -> int:
        if filter is not None:
            return self._matching(where).scanner([], filter).count_rows()
        rows = ctypes.c_uint64()
        call("count", self._handle, self._matching(where)._options([]), rows)
        return rows.value

    def to_batches(
        self,
        columns: Strings | None = None,
        where: Strings | None = None,
        batch_size: int | None = None,
        *,
        filter: Expression | None = None,
    ) -> pa.RecordBatchReader:
        """Iterate over the rows in batches: of `batch_size` rows, or else as they are stored."""
        return self._matching(where).scanner(columns, filter, batch_size).to_reader()

    def to_table(
        self,
        columns: Strings | None = None,
        where: Strings | None = None,
        *,
        filter: Expression | None = None,
        batch_size: int | None = None,
    ) -> pa.Table:
        return read_all(self.to_batches(columns, where, batch_size, filter=filter))

    def head(
        self,
        count: int = 5,
        columns: Strings | None = None,
        where: Strings | None = None,
        *,
        filter: Expression | None = None,
        batch_size: int | None = None,
    ) -> pa.Table:
        """The first rows."""
        view = self._matching(where)
        if filter is None and count > 0:
            view = view._view((RANGE, f"1-{count}"))
        return view.scanner(columns, filter, batch_size).head(count)

    def to_pandas(
        self,
        columns: Strings | None = None,
        where: Strings | None = None,
        *,
        decimals: Decimals = "float",
        **options: Any,
    ) -> Any:
        """A pandas frame. Further options are those of pyarrow's `Table.to_pandas`."""
        return self._with_decimals(decimals).to_table(columns, where).to_pandas(**options)

    def to_polars(self, *, decimals: Decimals | None = None) -> Any:
        """A lazy Polars frame, which reads only the columns and zones that its query needs."""
        return _polars.scan(self._with_decimals(decimals) if decimals else self)

    def take(
        self, rows: Iterable[int], columns: Strings | None = None, where: Strings | None = None
    ) -> pa.Table:
        """The listed rows, counted from 0 among those that match. Blob columns come too."""
        numbers = _row_numbers(rows)
        options = self._matching(where)._options(columns, flags=READ_BLOBS)
        try:
            batches = call_for_stream("take", self._handle, options, numbers, len(numbers))
        except Error as error:
            if error.errno == errno.ERANGE:
                raise RangeError(*error.args) from None
            raise
        return read_all(batches)

    def nearest(
        self,
        column: str,
        vector: Any,
        k: int = 10,
        columns: Strings | None = None,
        where: Strings | None = None,
        metric: Metric = "cosine",
    ) -> pa.Table:
        """The `k` rows whose vectors are nearest to this one, with a `_distance` to sort them."""
        items = vector.as_py() if isinstance(vector, pa.Scalar) else vector
        try:
            listed = items.tolist() if hasattr(items, "tolist") else items
            text = ",".join(repr(float(item)) for item in listed)
        except (TypeError, ValueError) as error:
            raise invalid(f"a vector is a flat list of numbers: {error}") from None
        stage = NEAREST, f"{escape(column)},{k},{metric},[{text}]"
        return self._matching(where)._view(stage).to_table(columns)

    def stats(
        self, columns: Strings | None = None, where: Strings | None = None
    ) -> list[dict[str, Any]]:
        """Each column's nulls, distinct values, range, mean, quartiles and commonest values."""
        options = self._matching(where)._options(columns, flags=READ_BLOBS)
        return list(call_for_json("stats", self._handle, options))

    def open(self, column: str, path: PathLike) -> io.BufferedReader:
        """One file of a blob column, to read and seek in."""
        return io.BufferedReader(File(self._handle, column, path))

    # What pyarrow's Dataset has.

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """DuckDB pushes its queries only into what `isinstance` takes for pyarrow's Dataset.

        A true subclass would have no C++ object behind it, and Polars and pyarrow, which look at
        the true type, would read that in place of the stream.
        """
        real: type = type(self)
        return _posing_as_pyarrow(real)

    def __dir__(self) -> list[str]:
        return [*{*dir(type(self)), *vars(self)}]

    def scanner(
        self,
        columns: Strings | Mapping[str, Expression] | None = None,
        filter: Expression | None = None,
        batch_size: int | None = None,
        **_: object,
    ) -> Scanner:
        """Plan a scan, in which as much of the filter as can be is tested by zone and by page."""
        return Scanner(self, columns, filter, batch_size)

    def filter(self, expression: Expression) -> "Dataset":
        """The rows for which an expression holds. It must be one that predicates can spell."""
        stages, rest = Scanner.plan(self, expression)
        if rest is not None:
            raise invalid(f"no predicate means {rest}; pass it as to_table(filter=...)")
        return self._view(*stages)

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        return self.to_batches().__arrow_c_stream__(requested_schema)

    def __reduce__(self) -> tuple[Any, ...]:
        view = {"_stages": self._stages, "_columns": self._columns, "_flags": self._flags}
        return type(self), (self.path, self.version), (self.version_id, view)

    def __setstate__(self, state: tuple[str, dict[str, Any]]) -> None:
        version_id, view = state
        if version_id != self.version_id:
            self._handle = _Handle(self.path, self.version, version_id)
        for cached in "schema", "_translator":
            vars(self).pop(cached, None)
        vars(self).update(view)

    def __str__(self) -> str:
        return _display.as_line(self)

    def __repr__(self) -> str:
        return _display.as_text(self)

    def _repr_html_(self) -> str:
        return _display.as_html(self)

    @cached_property
    def _stored(self) -> pa.Schema:
        """Every column of the version, with its stored type."""
        return _schema(self._handle, read_options(flags=READ_BLOBS))

    @cached_property
    def _translator(self) -> Translator:
        return Translator(self._stored, floats=bool(self._flags & READ_FLOATS))

    def _view(self, *stages: Stage) -> "Dataset":
        view = type(self).__new__(type(self))
        view._handle, view._flags, view._columns = self._handle, self._flags, self._columns
        view._stages = self._stages + stages
        return view

    def _checked(self, view: "Dataset") -> "Dataset":
        _ = view.schema
        return view

    def _with_decimals(self, decimals: Decimals) -> "Dataset":
        view = self._view()
        view._flags = _decimal_flags(decimals)
        return view

    def _matching(self, where: Strings | None) -> "Dataset":
        return self if where is None else self.where(*list_strings(where))

    def _options(
        self,
        columns: Strings | None = None,
        stages: Sequence[Stage] = (),
        batch_size: int | None = None,
        flags: int = 0,
    ) -> ReadOptions:
        chosen = self._columns if columns is None else columns
        return read_options(chosen, (*self._stages, *stages), batch_size, self._flags | flags)


def open(
    path: PathLike, version: Version | None = None, *, decimals: Decimals = "decimal"
) -> Dataset:
    """Open STORE/NAME or MNT/NAME, at a version or else at the newest.

    A version is a number, a tag, or a time: "@2026-12-24T18:00" or a datetime. With
    `decimals="float"`, decimal columns come as float64.
    """
    return Dataset(path, version, decimals)


def _decimal_flags(decimals: str) -> int:
    if decimals not in ("decimal", "float"):
        raise invalid(f'decimals must be "decimal" or "float", not {decimals!r}')
    return READ_FLOATS if decimals == "float" else 0


def _schema(handle: _Handle, options: ReadOptions) -> pa.Schema:
    schema = ArrowStruct()
    call("schema", handle, options, schema)
    return pa.Schema._import_from_c(ctypes.addressof(schema))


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
    elif getattr(getattr(rows, "dtype", None), "kind", "") in ("i", "u"):
        rows = rows.tolist()  # type: ignore[attr-defined]
    numbers = [row if type(row) is int and 0 <= row < 2**63 else _row_number(row) for row in rows]
    return (ctypes.c_uint64 * len(numbers))(*numbers)
