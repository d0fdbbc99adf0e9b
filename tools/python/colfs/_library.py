"""libcolfs through ctypes, which releases the GIL for every call. This mirrors colfs.h."""

import ctypes
import os
from collections.abc import Iterable, Sequence
from ctypes import POINTER, c_char_p, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

import pyarrow as pa

from colfs._errors import engine_error, invalid

PathLike = str | os.PathLike[str]
Strings = str | Iterable[str]

READ_BLOBS = 1
MODES = {"create": 0, "append": 1, "overwrite": 2}
Renamed = ctypes.CFUNCTYPE(None, c_void_p, c_char_p)

# Room for an ArrowSchema or an ArrowArrayStream, which only the library and pyarrow look into.
ArrowStruct = c_uint64 * 9


class ErrorStruct(ctypes.Structure):
    _fields_ = [("code", ctypes.c_int), ("message", ctypes.c_char * 1024)]


class Bytes(ctypes.Structure):
    _fields_ = [("data", c_void_p), ("size", c_size_t)]


class ReadOptions(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("columns", POINTER(c_char_p)),
        ("column_count", c_size_t),
        ("where", POINTER(c_char_p)),
        ("where_count", c_size_t),
        ("batch_rows", c_uint32),
        ("flags", c_uint32),
    ]


class WriteOptions(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("mode", c_uint32),
        ("flags", c_uint32),
        ("renamed", Renamed),
        ("context", c_void_p),
    ]


_READ = [c_void_p, POINTER(ReadOptions)]
_WRITE = [c_char_p, POINTER(WriteOptions)]
# Each also takes a colfs_error, and returns its code.
_FALLIBLE: dict[str, list[Any]] = {
    "open": [c_char_p, c_int64, POINTER(c_void_p)],
    "schema": [*_READ, c_void_p],
    "count": [*_READ, POINTER(c_uint64)],
    "scan": [*_READ, c_void_p],
    "take": [*_READ, c_void_p, c_size_t, c_void_p],
    "split": [*_READ, c_uint64, POINTER(POINTER(Bytes)), POINTER(c_size_t)],
    "scan_split": [c_char_p, POINTER(ReadOptions), POINTER(Bytes), c_void_p],
    "write": [*_WRITE, c_void_p],
    "prepare": [c_char_p, POINTER(c_char_p)],
    "stage": [*_WRITE, c_void_p, POINTER(POINTER(Bytes))],
    "commit": [*_WRITE, POINTER(Bytes), c_size_t],
    "discard": [c_char_p, POINTER(Bytes), c_size_t],
}
_INFALLIBLE: dict[str, tuple[Any, list[Any]]] = {
    "library_version": (c_char_p, []),
    "free": (None, [c_void_p]),
    "close": (None, [c_void_p]),
    "version": (c_int64, [c_void_p]),
    "path": (c_char_p, [c_void_p]),
}


def _load() -> ctypes.CDLL:
    bundled = Path(__file__).with_name("libcolfs.so")
    name = os.environ.get("COLFS_LIBRARY") or (bundled if bundled.exists() else "libcolfs.so.0")
    try:
        library = ctypes.CDLL(str(name))
    except OSError as error:
        raise ImportError(
            f"cannot load libcolfs ({error}); install the package with pip, "
            "or name the library in COLFS_LIBRARY"
        ) from None
    for name, arguments in _FALLIBLE.items():
        getattr(library, f"colfs_{name}").argtypes = [*arguments, POINTER(ErrorStruct)]
    for name, (result, arguments) in _INFALLIBLE.items():
        function = getattr(library, f"colfs_{name}")
        function.restype, function.argtypes = result, arguments
    return library


lib = _load()


def library_version() -> str:
    return str(lib.colfs_library_version().decode())


def call(name: str, *arguments: object) -> None:
    """Call a function of the library that can fail, and raise if it does."""
    error = ErrorStruct()
    if getattr(lib, f"colfs_{name}")(*arguments, error):
        raise engine_error(error.code, error.message.decode(errors="replace"))


def call_for_stream(name: str, *arguments: object) -> pa.RecordBatchReader:
    stream = ArrowStruct()
    call(name, *arguments, stream)
    return pa.RecordBatchReader._import_from_c(ctypes.addressof(stream))


def _without_nul(text: bytes) -> bytes:
    if b"\0" in text:
        raise invalid(f"{text!r} holds a NUL character")
    return text


def encode_path(path: PathLike) -> bytes:
    return _without_nul(os.fsencode(path))


def _encode_strings(strings: Strings) -> tuple[Any, int]:
    listed = (
        list(strings)
        if isinstance(strings, Iterable) and not isinstance(strings, str)
        else [strings]
    )
    if not all(isinstance(text, str) for text in listed):
        raise TypeError(f"columns and predicates are strings, not {listed!r}")
    encoded = [_without_nul(text.encode()) for text in listed]
    return (c_char_p * len(encoded))(*encoded), len(encoded)


def read_options(
    columns: Strings | None = None,
    where: Strings | None = None,
    batch_size: int | None = None,
    flags: int = 0,
) -> ReadOptions:
    options = ReadOptions(size=ctypes.sizeof(ReadOptions), flags=flags)
    if columns is not None:
        options.columns, options.column_count = _encode_strings(columns)
    if where is not None:
        options.where, options.where_count = _encode_strings(where)
    if batch_size is not None:
        if batch_size < 1:
            raise invalid(f"batch_size must be at least 1, not {batch_size}")
        options.batch_rows = min(batch_size, 2**31 - 1)
    return options


def write_options(mode: str = "create") -> WriteOptions:
    if mode not in MODES:
        raise invalid(f"mode must be one of {', '.join(MODES)}, not {mode!r}")
    return WriteOptions(size=ctypes.sizeof(WriteOptions), mode=MODES[mode])


def lend_bytes(items: Sequence[bytes]) -> Any:
    """An array of colfs_bytes, valid while `items` is."""
    return (Bytes * len(items))(*(Bytes(ctypes.cast(c_char_p(i), c_void_p), len(i)) for i in items))


def take_bytes(items: Any, count: int) -> list[bytes]:
    """Copy a list that the library handed out, and free it."""
    try:
        return [ctypes.string_at(items[i].data, items[i].size) for i in range(count)]
    finally:
        lib.colfs_free(items)
