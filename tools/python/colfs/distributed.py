"""Reading and writing across processes or hosts that share the store's filesystem.

A coordinator, on the store's host, plans and commits. Workers use only the data files. Splits and
parts are bytes, which both sides must read with the same release.
"""

import ctypes
import os
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from colfs._dataset import Dataset
from colfs._errors import invalid
from colfs._library import (
    Bytes,
    PathLike,
    Strings,
    call,
    call_for_stream,
    encode_path,
    lend_bytes,
    lib,
    read_options,
    take_bytes,
    write_options,
)
from colfs._write import Mode, call_with_rows


def split(
    dataset: Dataset,
    columns: Strings | None = None,
    where: Strings | None = None,
    rows: int | None = None,
) -> list[bytes]:
    """Coordinator: cut a scan into splits of about `rows` rows, in row order. There may be none."""
    if rows is not None and not 0 < rows < 2**64:
        raise invalid(f"a split cannot have {rows} rows")
    splits, count = ctypes.POINTER(Bytes)(), ctypes.c_size_t()
    call("split", dataset._handle, read_options(columns, where), rows or 0, splits, count)
    return take_bytes(splits, count.value)


def read_split(path: PathLike, split: bytes, batch_size: int | None = None) -> pa.RecordBatchReader:
    """Worker: read one split of the dataset whose `path` this is."""
    options = read_options(batch_size=batch_size)
    return call_for_stream("scan_split", encode_path(path), options, lend_bytes([split]))


def prepare(path: PathLike) -> str:
    """Coordinator: make the store if it is missing, and return the path for workers."""
    resolved = ctypes.c_char_p()
    call("prepare", encode_path(path), resolved)
    try:
        return os.fsdecode(resolved.value or b"")
    finally:
        lib.colfs_free(resolved)


def stage(data: Any, path: PathLike) -> bytes:
    """Worker: write rows where no reader sees them, and return them as a part."""
    part = ctypes.POINTER(Bytes)()
    call_with_rows("stage", path, write_options(), data, part)
    return take_bytes(part, 1)[0]


def commit(parts: Sequence[bytes], path: PathLike, mode: Mode = "create") -> None:
    """Coordinator: commit one part for each task, in order, as one version."""
    call("commit", encode_path(path), write_options(mode), lend_bytes(parts), len(parts))


def discard(parts: Sequence[bytes], path: PathLike) -> None:
    """Remove parts, unless they were committed."""
    call("discard", encode_path(path), lend_bytes(parts), len(parts))
