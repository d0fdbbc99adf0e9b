"""Reads and writes colfs datasets as Arrow batches, with no mount."""

import importlib
from types import ModuleType

from colfs._dataset import Dataset, open
from colfs._edit import add, delete, update
from colfs._errors import ConflictError, Error, ExistsError, InvalidError, NotFoundError, RangeError
from colfs._history import copy, diff, log, restore, tag, tags, untag
from colfs._library import Result, library_version
from colfs._write import import_files, write

__version__ = library_version()
__all__ = [
    "ConflictError",
    "Dataset",
    "Error",
    "ExistsError",
    "InvalidError",
    "NotFoundError",
    "RangeError",
    "Result",
    "add",
    "copy",
    "delete",
    "diff",
    "import_files",
    "log",
    "open",
    "restore",
    "tag",
    "tags",
    "untag",
    "update",
    "write",
]


def __getattr__(name: str) -> ModuleType:
    # `colfs.spark` needs PySpark, so it is imported on first use.
    if name == "spark":
        return importlib.import_module("colfs.spark")
    raise AttributeError(f"module 'colfs' has no attribute {name!r}")
