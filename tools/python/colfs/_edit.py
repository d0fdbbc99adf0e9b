"""Changing the rows that predicates choose."""

from collections.abc import Mapping

from colfs._library import (
    DRY_RUN,
    Assignment,
    PathLike,
    Strings,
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
