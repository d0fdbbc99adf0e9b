"""A dataset's versions and tags, and copies of them."""

from typing import Any, Literal, overload

import pyarrow as pa

from colfs._dataset import Dataset
from colfs._library import (
    FORCE,
    LAZY,
    PathLike,
    Result,
    Strings,
    Version,
    call,
    call_for_json,
    call_for_stream,
    encode_path,
    encode_strings,
    encode_text,
    encode_version,
    read_all,
    write_options,
)
from colfs._write import change, result_of


def log(path: PathLike) -> list[dict[str, Any]]:
    """The versions, newest first, as `colfs log --json` gives them."""
    return list(call_for_json("log", encode_path(path)))


def tags(path: PathLike) -> dict[str, int]:
    return dict(call_for_json("tags", encode_path(path)))


def tag(path: PathLike, name: str, version: Version | None = None, *, force: bool = False) -> None:
    """Name a version, or else the newest, and keep vacuum from it. Moving a tag needs `force`."""
    options = write_options(flags=force * FORCE)
    change("tag", path, options, encode_text(name), encode_version(version))


def untag(path: PathLike, name: str) -> None:
    call("untag", encode_path(path), encode_text(name))


def restore(
    path: PathLike,
    version: Version | None = None,
    *,
    columns: Strings | None = None,
    message: str | None = None,
    if_version: int | None = None,
) -> Result:
    """Bring back a version, or some of its columns, as a new one; else undo the last action."""
    options = write_options(message=message, if_version=if_version)
    return change("restore", path, options, encode_version(version), *encode_strings(columns))


@overload
def diff(
    path: PathLike, *versions: Version | None, summary: Literal[False] = ..., **options: Any
) -> pa.Table: ...
@overload
def diff(
    path: PathLike, *versions: Version | None, summary: Literal[True], **options: Any
) -> dict[str, Any]: ...
def diff(  # type: ignore[misc]
    path: PathLike,
    before: Version | None = None,
    after: Version | None = None,
    *,
    other: PathLike | None = None,
    key: Strings | None = None,
    summary: bool = False,
) -> pa.Table | dict[str, Any]:
    """The rows in which two versions differ, by default the last two, as `colfs diff` gives them.

    With `other`, `after` is a version of that dataset, and both are the newest by default.
    A summary has the counts of rows, and under "columns" a line for each change of schema.
    """
    old = None if before is None and other is None else Dataset(path, before)._handle
    new = Dataset(path if other is None else other, after)._handle
    if summary:
        return dict(call_for_json("diff_summary", old, new, *encode_strings(key)))
    return read_all(call_for_stream("diff", old, new, *encode_strings(key)))


def copy(
    source: PathLike,
    target: PathLike,
    *,
    version: Version | None = None,
    force: bool = False,
    lazy: bool = False,
) -> int:
    """Copy a dataset or a store with its history, as `colfs copy` does. Counts the new versions."""
    options = write_options(flags=force * FORCE | lazy * LAZY)
    call("copy", encode_path(source), encode_path(target), options, encode_version(version))
    return result_of(options).added
