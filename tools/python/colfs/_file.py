"""One file of a blob column."""

import ctypes
import io
import os
import weakref
from typing import Any

from colfs._errors import invalid
from colfs._library import PathLike, call, encode_path, encode_text, lib


class File(io.RawIOBase):
    """A seekable file that decodes only what is read."""

    mode = "rb"

    def __init__(self, dataset: object, column: str, path: PathLike) -> None:
        self._handle = ctypes.c_void_p()
        self._release = weakref.finalize(self, lib.colfs_file_close, self._handle)
        # At exit, another thread may still be reading.
        self._release.atexit = False  # type: ignore[misc]
        call("file_open", dataset, encode_text(column), encode_path(path), self._handle)
        self._size = int(lib.colfs_file_size(self._handle))
        self._offset = 0
        self.name = os.fspath(path)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        starts = {io.SEEK_SET: 0, io.SEEK_CUR: self._offset, io.SEEK_END: self._size}
        if whence not in starts or not 0 <= starts[whence] + offset < 2**63:
            raise invalid(f"cannot seek to {offset} from {whence}")
        self._offset = starts[whence] + offset
        return self._offset

    def readinto(self, buffer: Any) -> int:
        if self.closed:
            raise ValueError("the file is closed")
        room, got = memoryview(buffer).cast("B"), ctypes.c_size_t()
        target = (ctypes.c_char * len(room)).from_buffer(room)
        call("file_read", self._handle, self._offset, target, len(room), got)
        self._offset += got.value
        return got.value

    def readall(self) -> bytes:
        rest = bytearray(max(self._size - self._offset, 0))
        self.readinto(rest)
        return bytes(rest)

    def close(self) -> None:
        super().close()
        self._release()
