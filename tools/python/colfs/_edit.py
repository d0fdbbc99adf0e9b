"""Changing the rows that predicates choose, and the files of a blob column."""

import os
from collections.abc import Mapping

from colfs._library import (
    DRY_RUN,
    REMOVE_MISSING,
    Assignment,
    PathLike,
    Strings,
    encode_path,
    encode_text,
    read_options,
    where_stages,
    write_options,
)
from colfs._values import text_of
from colfs._write import Result, change


def delete(
    path: PathLike,
    where: Strings,
    *,
    message: str | None = None,
    if_version: int | None = None,
    dry_run: bool = False,
) -> Result:
    """Delete the rows that match, and their files."""
    options = write_options(message=message, if_version=if_version, flags=dry_run * DRY_RUN)
    return change("delete", path, options, read_options(stages=where_stages(where)))


def update(
    path: PathLike,
    values: Mapping[str, object],
    where: Strings,
    *,
    message: str | None = None,
    if_version: int | None = None,
    dry_run: bool = False,
) -> Result:
    """Give the rows that match these values, by column. None is null."""
    options = write_options(message=message, if_version=if_version, flags=dry_run * DRY_RUN)
    sets = [Assignment(encode_text(name), encode_text(text_of(v))) for name, v in values.items()]
    rows = read_options(stages=where_stages(where))
    return change("update", path, options, rows, (Assignment * len(sets))(*sets), len(sets))


def add(
    column: PathLike,
    source: PathLike,
    *,
    delete: bool = False,
    message: str | None = None,
    if_version: int | None = None,
) -> Result:
    """Store a directory's contents, or a tar or zip archive's, in DATASET/COLUMN as one version.

    Files that have not changed cost nothing. With `delete`, those that the source lacks go.
    """
    path, name = os.path.split(os.fspath(column).rstrip("/"))
    options = write_options(message=message, if_version=if_version, flags=delete * REMOVE_MISSING)
    return change("add", path, options, encode_text(name), encode_path(source))
