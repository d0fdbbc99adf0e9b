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
    call_for_text,
    encode_path,
    lend_bytes,
    read_options,
    take_bytes,
    where_stages,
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
    call(
        "split",
        dataset._handle,
        dataset._options(columns, where_stages(where)),
        rows or 0,
        splits,
        count,
    )
    return take_bytes(splits, count.value)


def split_size(split: bytes) -> tuple[int, int]:
    """The most rows that a split can give, and about how many bytes they take in memory."""
    rows, size = ctypes.c_uint64(), ctypes.c_uint64()
    call("split_size", lend_bytes([split]), rows, size)
    return rows.value, size.value


def read_split(path: PathLike, split: bytes, batch_size: int | None = None) -> pa.RecordBatchReader:
    """Worker: read one split of the dataset whose `path` this is."""
    options = read_options(batch_size=batch_size)
    return call_for_stream("scan_split", encode_path(path), options, lend_bytes([split]))


def prepare(path: PathLike) -> str:
    """Coordinator: make the store if it is missing, and return the path for workers."""
    return os.fsdecode(call_for_text("prepare", encode_path(path)))


def stage(data: Any, path: PathLike) -> bytes:
    """Worker: write rows where no reader sees them, and return them as a part."""
    part = ctypes.POINTER(Bytes)()
    call_with_rows("stage", path, write_options(), data, part)
    return take_bytes(part, 1)[0]


def commit(
    parts: Sequence[bytes],
    path: PathLike,
    mode: Mode = "create",
    *,
    message: str | None = None,
    if_version: int | None = None,
) -> None:
    """Coordinator: commit one part for each task, in order, as one version."""
    call(
        "commit",
        encode_path(path),
        write_options(mode, message, if_version),
        lend_bytes(parts),
        len(parts),
    )


def discard(parts: Sequence[bytes], path: PathLike) -> None:
    """Remove parts, unless they were committed."""
    call("discard", encode_path(path), lend_bytes(parts), len(parts))
