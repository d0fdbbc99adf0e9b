"""Reads a mounted dataset's files, and compares them with what they should hold."""

import csv
import os
import random
import re
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

ESCAPES = {"\\": "\\", "n": "\n", "r": "\r", "t": "\t"}
NULL_WORDS = {"NA", "N/A", "NULL", "null", "#N/A", "\\N"}


def unescape(cell):
    return None if cell == "\\N" else re.sub(r"\\(.)", lambda match: ESCAPES[match[1]], cell)


def read_column(path):
    *lines, rest = path.read_bytes().decode().split("\n")
    assert rest == ""
    return [unescape(line) for line in lines]


def read_schema(dataset):
    """Return the lines of `.schema` as dictionaries."""
    header, *lines = (dataset / ".schema").read_bytes().decode().split("\n")[:-1]
    keys = header.split("\t")
    return [dict(zip(keys, map(unescape, line.split("\t")), strict=True)) for line in lines]


def is_same(cell, source, kind):
    """Whether a cell is the source's, apart from nulls and the spelling of numbers."""
    if cell is None:
        return source == "" or (kind != "string" and source in NULL_WORDS)
    if kind.startswith(("int", "decimal", "float")):
        return Decimal(cell) == Decimal(source)
    return cell == source


def assert_cells_equal_csv(dataset, source):
    with source.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    schema = read_schema(dataset)
    assert [field["name"] for field in schema] == [name.replace("/", "_") for name in header]
    for field, sources in zip(schema, zip(*rows, strict=True), strict=True):
        pairs = zip(read_column(dataset / field["name"]), sources, strict=True)
        assert [pair for pair in pairs if not is_same(*pair, field["type"])] == [], field


def assert_random_reads(path, whole, count=40):
    """Read from several threads, dropping what the kernel keeps so that colfs has to seek."""
    rng = random.Random(len(whole))
    ranges = [(rng.randrange(len(whole)), rng.choice([1, 5000, 300_000])) for _ in range(count)]
    with path.open("rb", buffering=0) as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

        def matches(offset, size):
            return os.pread(file.fileno(), size, offset) == whole[offset : offset + size]

        with ThreadPoolExecutor(4) as pool:
            assert all(pool.map(matches, *zip(*ranges, strict=True))), path
        assert matches(len(whole) - 1, 2)
        assert matches(len(whole), 1)
