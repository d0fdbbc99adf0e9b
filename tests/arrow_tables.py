"""Seeded Arrow tables of every type, and an exact comparison of tables."""

import random
import struct
from decimal import Decimal

import pyarrow as pa

TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
DAY = 86400
INT32, INT64 = (-(2**31), 2**31 - 1), (-(2**63), 2**63 - 1)
TEXTS = ["", "Oslo", 'a,"b"', "tab\there", "line\nbreak", "\\N", "nul\0", "Åland 🌍", "x" * 300]
FLOATS = [0.0, -0.0, 0.1, -2.5, 1e-45, 3e38, float("nan"), float("inf"), float("-inf")]


def _integers(rng, rows, low, high):
    ends = [low, high, 0, max(low, -1)]
    return [ends[i] if i < len(ends) else rng.randint(low, high) for i in range(rows)]


def _columns(rng, rows):
    yield pa.null(), [None] * rows
    yield pa.bool_(), [rng.random() < 0.5 for _ in range(rows)]
    for bits in 8, 16, 32, 64:
        half = 2 ** (bits - 1)
        yield pa.type_for_alias(f"int{bits}"), _integers(rng, rows, -half, half - 1)
        yield pa.type_for_alias(f"uint{bits}"), _integers(rng, rows, 0, 2 * half - 1)
    for digits, scale in (1, 0), (7, 2), (18, 18), (38, 10):
        unscaled = _integers(rng, rows, 1 - 10**digits, 10**digits - 1)
        yield pa.decimal128(digits, scale), [Decimal(f"{n}e-{scale}") for n in unscaled]
    yield pa.float32(), rng.choices(FLOATS, k=rows)
    noise = struct.unpack(f"{rows}d", rng.randbytes(8 * rows))
    yield pa.float64(), [rng.choice([value, *FLOATS]) for value in noise]
    yield pa.date32(), _integers(rng, rows, *INT32)
    yield pa.date64(), [day * DAY * 1000 for day in _integers(rng, rows, *INT32)]
    for unit, ticks in TICKS.items():
        time = pa.time32 if ticks <= 1000 else pa.time64
        yield time(unit), _integers(rng, rows, 0, DAY * ticks - 1)
        yield pa.timestamp(unit), _integers(rng, rows, *INT64)
    for unit, zone in ("s", "UTC"), ("us", "Europe/Oslo"), ("ns", "+05:30"):
        yield pa.timestamp(unit, zone), _integers(rng, rows, *INT64)
    yield pa.string(), rng.choices(TEXTS, k=rows)
    yield pa.binary(), [rng.randbytes(rng.randrange(20)) for _ in range(rows)]


def every_type(rows, seed=1):
    """A column of each type that is kept as it is, named for it, with its extremes and nulls."""
    rng = random.Random(seed)
    columns = {}
    for kind, values in _columns(rng, rows):
        kept = [None if i > 3 and rng.random() < 0.1 else v for i, v in enumerate(values)]
        columns[str(kind).replace("/", " ").replace(",", "")] = pa.array(kept, kind)
    return pa.table(columns)


def other_forms(rows):
    """A table of the forms that become a plain type, and what it becomes."""
    rng = random.Random(rows)
    texts = pa.array(rng.choices([*TEXTS, None], k=rows), pa.string())
    pairs = pa.array(rng.choices([b"ab", b"\0\xff", None], k=rows), pa.binary())
    cents = pa.array(rng.choices([Decimal("-1.25"), None], k=rows), pa.decimal128(7, 2))
    halves = pa.array(rng.choices([0.5, -65504.0, 2.0**-24, None], k=rows), pa.float32())
    forms = {
        "large_string": (texts.cast(pa.large_string()), texts),
        "string_view": (pa.array(texts.to_pylist(), pa.string_view()), texts),
        "dictionary": (texts.dictionary_encode(), texts),
        "null_in_dictionary": (texts.dictionary_encode("encode"), texts),
        "large_binary": (pairs.cast(pa.large_binary()), pairs),
        "binary_view": (pa.array(pairs.to_pylist(), pa.binary_view()), pairs),
        "fixed_size_binary": (pairs.cast(pa.binary(2)), pairs),
        "decimal32": (cents.cast(pa.decimal32(7, 2)), cents),
        "decimal64": (cents.cast(pa.decimal64(7, 2)), cents),
        "decimal256": (cents.cast(pa.decimal256(7, 2)), cents),
        "float16": (halves.cast(pa.float16()), halves),
    }
    return tuple(pa.table({name: both[i] for name, both in forms.items()}) for i in (0, 1))


def _random_type(rng, depth, leaves):
    """A type, and a function that makes a value of it that is not null."""
    if depth == 0:
        kind, values = rng.choice(leaves)
        return kind, lambda: rng.choice(values)

    def child(name):
        kind, make = _random_type(rng, rng.randrange(depth), leaves)
        nullable = kind == pa.null() or rng.random() < 0.8
        field = pa.field(name, kind, nullable)
        return field, lambda: None if nullable and rng.random() < 0.15 else make()

    shape = rng.choice(["list", "fixed", "struct", "map"])
    if shape == "struct":
        names = rng.sample(["a", "b", "x y", 'q"', "é.z"], rng.randint(1, 4))
        fields = [child(name) for name in names]
        return pa.struct(f for f, _ in fields), lambda: {f.name: make() for f, make in fields}
    field, item = child("value" if shape == "map" else rng.choice(["item", "element"]))
    if shape == "map":
        keys = TEXTS[:5]
        return pa.map_(pa.string(), field), lambda: [(k, item()) for k in keys[: rng.randrange(4)]]
    if shape == "fixed":
        size = rng.randint(1, 9)
        return pa.list_(field, size), lambda: [item() for _ in range(size)]
    return pa.list_(field), lambda: [item() for _ in range(rng.randrange(4))]


def random_nested(rows, seed, columns=8):
    """Columns of random nested types, with nulls at every level and no NaN."""
    rng = random.Random(seed)
    leaves = [(kind, [v for v in values if v == v]) for kind, values in _columns(rng, 20)]  # noqa: PLR0124
    leaves += [(pa.float16(), [0.5, -65504.0, 2.0**-24, 0.1])]
    leaves += [(pa.duration(unit), _integers(rng, 20, *INT64)) for unit in TICKS]
    arrays = {}
    for i in range(columns):
        kind, make = _random_type(rng, rng.randint(1, 4), leaves)
        values = [None if rng.random() < 0.1 else make() for _ in range(rows)]
        arrays[f"c{i}"] = pa.array(values, kind)
    return pa.table(arrays)


def _bits(column):
    whole = column.combine_chunks()
    if pa.types.is_floating(whole.type):
        return whole.view(pa.type_for_alias(f"int{whole.type.bit_width}"))
    return whole


def assert_same(got, expected):
    """Floats are compared by their bits, so that NaN equals itself and -0 is not 0."""
    got.validate(full=True)
    assert got.schema.names == expected.schema.names
    assert got.schema.types == expected.schema.types
    assert got.num_rows == expected.num_rows
    pairs = zip(got.schema.names, got.columns, expected.columns, strict=True)
    assert [name for name, a, b in pairs if not _bits(a).equals(_bits(b))] == []
