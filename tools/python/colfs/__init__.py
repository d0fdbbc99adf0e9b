"""Reads and writes colfs datasets as Arrow batches, with no mount."""

import importlib
from types import ModuleType

from colfs._dataset import Dataset, open
from colfs._errors import Error, ExistsError, InvalidError, NotFoundError, RangeError
from colfs._library import library_version
from colfs._write import write

__version__ = library_version()
__all__ = [
    "Dataset",
    "Error",
    "ExistsError",
    "InvalidError",
    "NotFoundError",
    "RangeError",
    "open",
    "write",
]


def __getattr__(name: str) -> ModuleType:
    # `colfs.spark` needs PySpark, so it is imported on first use.
    if name == "spark":
        return importlib.import_module("colfs.spark")
    raise AttributeError(f"module 'colfs' has no attribute {name!r}")
