"""libcolfs through ctypes, which releases the GIL for every call. This mirrors colfs.h."""

import ctypes
import datetime
import errno
import inspect
import json
import operator
import os
import sys
import threading
import warnings
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from ctypes import POINTER, c_char_p, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from colfs._errors import engine_error, invalid

PathLike = str | os.PathLike[str]
Strings = str | Iterable[str]
Version = int | str | datetime.date
# A kind of view, and its text.
Stage = tuple[int, str]

READ_BLOBS, READ_FLOATS = 1, 4
WHERE, WHERE_IN, RANGE, SAMPLE, NEAR, NEAREST = range(6)
MODES = {"create": 0, "append": 1, "overwrite": 2, "merge": 3, "columns": 4}
DRY_RUN, STRICT, UPDATE_ONLY, REMOVE_MISSING, FORCE, LAZY, NESTED = 1, 2, 4, 8, 16, 32, 64
Note = ctypes.CFUNCTYPE(None, c_void_p, c_char_p)
Interrupted = ctypes.CFUNCTYPE(ctypes.c_int, c_void_p)

# Room for an ArrowSchema or an ArrowArrayStream, which only the library and pyarrow look into.
ArrowStruct = c_uint64 * 9


class ErrorStruct(ctypes.Structure):
    _fields_ = [("code", ctypes.c_int), ("message", ctypes.c_char * 1024)]


class Bytes(ctypes.Structure):
    _fields_ = [("data", c_void_p), ("size", c_size_t)]


class View(ctypes.Structure):
    _fields_ = [("kind", c_uint32), ("text", c_char_p)]


class Assignment(ctypes.Structure):
    _fields_ = [("column", c_char_p), ("value", c_char_p)]


class ResultStruct(ctypes.Structure):
    _fields_ = [
        ("version", c_int64),
        ("added", c_uint64),
        ("changed", c_uint64),
        ("removed", c_uint64),
        ("unchanged", c_uint64),
    ]


class Result(NamedTuple):
    """What became of the rows. `version` is the one that was made, or None if nothing changed."""

    version: int | None
    added: int
    changed: int
    removed: int
    unchanged: int


class ReadOptions(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("columns", POINTER(c_char_p)),
        ("column_count", c_size_t),
        ("where", POINTER(c_char_p)),
        ("where_count", c_size_t),
        ("batch_rows", c_uint32),
        ("flags", c_uint32),
        ("views", POINTER(View)),
        ("view_count", c_size_t),
        ("note", Note),
        ("context", c_void_p),
    ]


class WriteOptions(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("mode", c_uint32),
        ("flags", c_uint32),
        ("renamed", Note),
        ("context", c_void_p),
        ("message", c_char_p),
        ("if_version", c_int64),
        ("note", Note),
        ("result", POINTER(ResultStruct)),
        ("key", POINTER(c_char_p)),
        ("key_count", c_size_t),
        ("replace", POINTER(ReadOptions)),
        ("blobs", POINTER(c_char_p)),
        ("blob_count", c_size_t),
        ("columns", POINTER(c_char_p)),
        ("column_count", c_size_t),
        ("types", POINTER(Assignment)),
        ("type_count", c_size_t),
        ("nulls", POINTER(c_char_p)),
        ("null_count", c_size_t),
    ]


_READ = [c_void_p, POINTER(ReadOptions)]
_WRITE = [c_char_p, POINTER(WriteOptions)]
# Each also takes a colfs_error, and returns its code.
_FALLIBLE: dict[str, list[Any]] = {
    "open_version": [c_char_p, c_char_p, c_char_p, POINTER(c_void_p)],
    "schema": [*_READ, c_void_p],
    "count": [*_READ, POINTER(c_uint64)],
    "scan": [*_READ, c_void_p],
    "take": [*_READ, c_void_p, c_size_t, c_void_p],
    "stats": [*_READ, POINTER(c_char_p)],
    "file_open": [c_void_p, c_char_p, c_char_p, POINTER(c_void_p)],
    "file_read": [c_void_p, c_uint64, c_void_p, c_size_t, POINTER(c_size_t)],
    "split_size": [POINTER(Bytes), POINTER(c_uint64), POINTER(c_uint64)],
    "split": [*_READ, c_uint64, POINTER(POINTER(Bytes)), POINTER(c_size_t)],
    "scan_split": [c_char_p, POINTER(ReadOptions), POINTER(Bytes), c_void_p],
    "write": [*_WRITE, c_void_p],
    "import": [*_WRITE, POINTER(c_char_p), c_size_t],
    "add": [*_WRITE, c_char_p, c_char_p],
    "diff": [c_void_p, c_void_p, POINTER(c_char_p), c_size_t, c_void_p],
    "diff_summary": [c_void_p, c_void_p, POINTER(c_char_p), c_size_t, POINTER(c_char_p)],
    "delete": [*_WRITE, POINTER(ReadOptions)],
    "update": [*_WRITE, POINTER(ReadOptions), POINTER(Assignment), c_size_t],
    "log": [c_char_p, POINTER(c_char_p)],
    "tags": [c_char_p, POINTER(c_char_p)],
    "tag": [*_WRITE, c_char_p, c_char_p],
    "untag": [c_char_p, c_char_p],
    "restore": [*_WRITE, c_char_p, POINTER(c_char_p), c_size_t],
    "copy": [c_char_p, *_WRITE, c_char_p],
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
    "version_id": (c_char_p, [c_void_p]),
    "set_interrupt": (None, [Interrupted, c_void_p]),
    "file_size": (c_uint64, [c_void_p]),
    "file_close": (None, [c_void_p]),
    "path": (c_char_p, [c_void_p]),
}


def _load() -> ctypes.CDLL:
    # After `pip install -e`, the package has two folders, and the library is not beside this file.
    bundled = (Path(folder, "libcolfs.so") for folder in sys.modules["colfs"].__path__)
    name = os.environ.get("COLFS_LIBRARY") or next(filter(Path.exists, bundled), "libcolfs.so.0")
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


def _catch_signals(raised: list[BaseException]) -> Generator[int, object, None]:
    # Python runs its signal handlers as this resumes. A function could be interrupted before it
    # had entered its `try`, and the exception would be lost; a generator is inside it already.
    while True:
        try:
            while True:
                yield len(raised)
        except GeneratorExit:
            return
        except BaseException as error:
            raised.append(error)


_hooks = [Interrupted()]


@contextmanager
def interruptible() -> Iterator[None]:
    """Let Ctrl-C, or any signal handler that raises, end the library's work on this thread."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    raised: list[BaseException] = []
    catcher = _catch_signals(raised)
    next(catcher)
    _hooks.append(Interrupted(catcher.send))
    try:
        lib.colfs_set_interrupt(_hooks[-1], None)
        yield
    finally:
        try:
            lib.colfs_set_interrupt(_hooks[-2], None)
        finally:
            _hooks.pop()
        if raised:
            raise raised[0] from None


def call(name: str, *arguments: object) -> None:
    """Call a function of the library that can fail, and raise if it does."""
    error = ErrorStruct()
    with interruptible():
        if getattr(lib, f"colfs_{name}")(*arguments, error):
            raise engine_error(error.code, error.message.decode(errors="replace"))


def call_for_text(name: str, *arguments: object) -> bytes:
    text = c_char_p()
    try:
        call(name, *arguments, text)
        return text.value or b""
    finally:
        lib.colfs_free(text)


def call_for_json(name: str, *arguments: object) -> Any:
    return json.loads(call_for_text(name, *arguments).decode(errors="replace"))


@contextmanager
def warning_of_notes() -> Iterator[Any]:
    """Give a callback for the library's notes, and warn of each once the call has succeeded."""
    lines: list[bytes] = []
    yield Note(lambda _, line: lines.append(line))
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith(("colfs._", "contextlib")):
        level, frame = level + 1, frame.f_back
    for line in dict.fromkeys(lines):
        warnings.warn(line.decode(errors="replace"), stacklevel=level)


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


def encode_text(text: str | None) -> bytes | None:
    return None if text is None else _without_nul(text.encode())


def encode_version(version: Version | None) -> bytes | None:
    """A number, a tag or "@TIME" as the library spells it. A time without a zone is in UTC."""
    if isinstance(version, datetime.date):
        version = f"@{version.isoformat()}"
    if version is None or isinstance(version, str):
        return encode_text(version)
    if not 0 < operator.index(version) < 2**63:
        raise invalid(f"versions are counted from 1, so there is no version {version}")
    return b"%d" % version


def list_strings(strings: Strings) -> list[str]:
    listed = (
        list(strings)
        if isinstance(strings, Iterable) and not isinstance(strings, str)
        else [strings]
    )
    if not all(isinstance(text, str) for text in listed):
        raise TypeError(f"columns and predicates are strings, not {listed!r}")
    return listed


def encode_strings(strings: Strings | None) -> tuple[Any, int]:
    if strings is None:
        return None, 0
    encoded = [encode_text(text) for text in list_strings(strings)]
    return (c_char_p * len(encoded))(*encoded), len(encoded)


def encode_assignments(values: Mapping[str, str | None]) -> tuple[Any, int]:
    pairs = [Assignment(encode_text(name), encode_text(text)) for name, text in values.items()]
    return (Assignment * len(pairs))(*pairs), len(pairs)


def escape(text: str) -> str:
    """Spell a name or a value for a predicate."""
    return text.replace("%", "%25").replace(",", "%2C")


def where_stages(where: Strings | None) -> list[Stage]:
    return [] if where is None else [(WHERE, text) for text in list_strings(where)]


def read_options(
    columns: Strings | None = None,
    stages: Sequence[Stage] = (),
    batch_size: int | None = None,
    flags: int = 0,
) -> ReadOptions:
    options = ReadOptions(size=ctypes.sizeof(ReadOptions), flags=flags, view_count=len(stages))
    options.columns, options.column_count = encode_strings(columns)
    options.views = (View * len(stages))(*(View(kind, encode_text(text)) for kind, text in stages))
    if batch_size is not None:
        if batch_size < 1:
            raise invalid(f"batch_size must be at least 1, not {batch_size}")
        options.batch_rows = min(batch_size, 2**31 - 1)
    return options


def write_options(
    mode: str = "create", message: str | None = None, if_version: int | None = None, flags: int = 0
) -> WriteOptions:
    if mode not in MODES:
        raise invalid(f"mode must be one of {', '.join(MODES)}, not {mode!r}")
    if if_version is not None and not 0 < operator.index(if_version) < 2**63:
        raise invalid(f"versions are counted from 1, so there is no version {if_version}")
    return WriteOptions(
        size=ctypes.sizeof(WriteOptions),
        mode=MODES[mode],
        flags=flags,
        message=encode_text(message),
        if_version=if_version or 0,
        result=ctypes.pointer(ResultStruct()),
    )


def read_all(batches: pa.RecordBatchReader) -> pa.Table:
    with interruptible():
        try:
            return batches.read_all()
        except (OSError, pa.ArrowInvalid) as error:
            # pyarrow passes the engine's message on, but not its code.
            kind = errno.EIO if isinstance(error, OSError) else errno.EINVAL
            raise engine_error(kind, str(error)) from None


def lend_bytes(items: Sequence[bytes]) -> Any:
    """An array of colfs_bytes, valid while `items` is."""
    return (Bytes * len(items))(*(Bytes(ctypes.cast(c_char_p(i), c_void_p), len(i)) for i in items))


def take_bytes(items: Any, count: int) -> list[bytes]:
    """Copy a list that the library handed out, and free it."""
    try:
        return [ctypes.string_at(items[i].data, items[i].size) for i in range(count)]
    finally:
        lib.colfs_free(items)
