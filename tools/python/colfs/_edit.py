"""Changing the rows that predicates choose, and the files of a blob column."""

import os
from collections.abc import Iterable, Mapping

from colfs._library import (
    DRY_RUN,
    REMOVE_MISSING,
    PathLike,
    ReadOptions,
    Result,
    Strings,
    encode_assignments,
    encode_path,
    encode_text,
    read_options,
    where_stages,
    write_options,
)
from colfs._values import list_stage, text_of
from colfs._write import change

Lists = Mapping[str, Iterable[object]]


def _rows(where: Strings | None, where_in: Lists | None) -> ReadOptions:
    lists = [list_stage(column, values) for column, values in (where_in or {}).items()]
    return read_options(stages=where_stages(where) + lists)


def delete(
    path: PathLike,
    where: Strings | None = None,
    *,
    where_in: Lists | None = None,
    message: str | None = None,
    if_version: int | None = None,
    dry_run: bool = False,
) -> Result:
    """Delete the rows that match, and their files. `where_in` lists values by column."""
    options = write_options(message=message, if_version=if_version, flags=dry_run * DRY_RUN)
    return change("delete", path, options, _rows(where, where_in))


def update(
    path: PathLike,
    values: Mapping[str, object],
    where: Strings | None = None,
    *,
    where_in: Lists | None = None,
    message: str | None = None,
    if_version: int | None = None,
    dry_run: bool = False,
) -> Result:
    """Give the rows that match these values, by column. None is null."""
    options = write_options(message=message, if_version=if_version, flags=dry_run * DRY_RUN)
    sets = encode_assignments({name: text_of(value) for name, value in values.items()})
    return change("update", path, options, _rows(where, where_in), *sets)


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
