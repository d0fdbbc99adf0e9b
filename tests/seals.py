"""The checksums on a manifest's pages, as docs/format.md gives them."""

import contextlib
import ctypes
import sqlite3

PAGE, BODY = 2048, 2036

_xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
_xxh3.restype, _xxh3.argtypes = ctypes.c_uint64, [ctypes.c_char_p, ctypes.c_size_t]


def xxh3(data):
    return _xxh3(data, len(data))


def sealed(manifest):
    """The bytes of a manifest, with each page's checksum made right."""
    data = bytearray(manifest)
    for start in range(0, len(data), PAGE):
        body = data[start : start + BODY]
        if start == 0:
            body[24:28], body[60:64], body[92:100] = bytes(4), bytes(4), bytes(8)
        data[start + BODY : start + BODY + 4] = xxh3(bytes(body)).to_bytes(8, "little")[:4]
    return bytes(data)


def execute(store, *statement):
    """Run a statement on a store's manifest as any SQLite would, which seals nothing."""
    with contextlib.closing(sqlite3.connect(store / "manifest.db", isolation_level=None)) as db:
        return db.execute(*statement).fetchall()


def forge(store, *statement):
    """Change an unmounted store as a faulty colfs would."""
    execute(store, *statement)
    (store / "manifest.db").write_bytes(sealed((store / "manifest.db").read_bytes()))
