"""Seeded nested tables, and a comparison that sees through what Parquet's writers may choose."""

import random
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
from harness import colfs

WORDS = ["", "elm", "naïve", 'a "b"', "back\\slash", "line\nbreak", "日本語" * 30, "null"]
FLOATS = [0.0, -0.0, 1.5, float("nan"), float("inf"), -(2.0**-20)]


def _between(low, high):
    return lambda rng: rng.choice([low, high, rng.randint(low, high), rng.randint(0, 3)])


def _decimal(digits, places):
    draw = _between(1 - 10**digits, 10**digits - 1)
    return pa.decimal128(digits, places), lambda rng: Decimal(f"{draw(rng)}e-{places}")


# Those that pyarrow, DuckDB and Polars all write as they are.
LEAVES = dict(
    [
        (pa.bool_(), lambda rng: rng.random() < 0.5),
        (pa.int8(), _between(-128, 127)),
        (pa.uint16(), _between(0, 2**16 - 1)),
        (pa.int32(), _between(-(2**31), 2**31 - 1)),
        (pa.uint32(), _between(0, 2**32 - 1)),
        (pa.int64(), _between(-(2**63), 2**63 - 1)),
        (pa.uint64(), _between(0, 2**64 - 1)),
        (pa.float32(), lambda rng: rng.choice(FLOATS)),
        (pa.float64(), lambda rng: rng.choice([*FLOATS, rng.random()])),
        (pa.string(), lambda rng: rng.choice([*WORDS, str(rng.random())])),
        (pa.binary(), lambda rng: rng.randbytes(rng.randrange(5))),
        (pa.date32(), _between(-700_000, 2_900_000)),
        (pa.timestamp("us"), _between(-(2**55), 2**57)),
        (pa.timestamp("ns"), _between(-(2**62), 2**62)),
        _decimal(7, 2),
        _decimal(18, 0),
        _decimal(38, 10),
    ]
)


def random_type(rng, depth):
    shape = rng.choice(["list", "struct", "map", "leaf"]) if depth else "leaf"
    if shape == "list":
        return pa.list_(random_type(rng, depth - 1))
    if shape == "map":
        return pa.map_(rng.choice([pa.string(), pa.int32()]), random_type(rng, depth - 1))
    if shape == "struct":
        return pa.struct([(n, random_type(rng, depth - 1)) for n in "abc"[: rng.randint(1, 3)]])
    return rng.choice(list(LEAVES))


def random_value(rng, kind, nulls):
    if rng.random() < nulls:
        return None
    if pa.types.is_struct(kind):
        return {field.name: random_value(rng, field.type, nulls) for field in kind}
    if pa.types.is_map(kind):
        keys = rng.sample(WORDS if kind.key_type == pa.string() else range(9), rng.randrange(4))
        return [(key, random_value(rng, kind.item_type, nulls)) for key in keys]
    if pa.types.is_list(kind):
        return [random_value(rng, kind.value_type, nulls) for _ in range(rng.randrange(4))]
    return LEAVES[kind](rng)


def random_table(seed, rows, columns=6):
    """Nulls lie at every level, in some columns none and in some most."""
    rng = random.Random(seed)
    table = {}
    for i in range(columns):
        kind, nulls = random_type(rng, rng.randint(1, 4)), rng.choice([0, 0.1, 0.1, 0.6])
        table[f"c{i}"] = pa.array([random_value(rng, kind, nulls) for _ in range(rows)], kind)
    return pa.table(table)


def _mapped(kind, leaf):
    if isinstance(kind, pa.BaseExtensionType):
        return _mapped(kind.storage_type, leaf)
    if pa.types.is_dictionary(kind):
        return _mapped(kind.value_type, leaf)
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, _mapped(field.type, leaf)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(_mapped(kind.key_type, leaf), _mapped(kind.item_type, leaf))
    if pa.types.is_fixed_size_list(kind):
        return pa.list_(_mapped(kind.value_type, leaf), kind.list_size)
    if pa.types.is_nested(kind):
        return pa.list_(_mapped(kind.value_type, leaf))
    return leaf(kind)


def _stored(kind):
    if pa.types.is_large_binary(kind) or pa.types.is_fixed_size_binary(kind):
        return pa.binary()
    return {pa.large_string(): pa.string(), pa.float16(): pa.float32()}.get(kind, kind)


def _comparable(kind):
    return (
        pa.type_for_alias(f"int{kind.bit_width}") if pa.types.is_temporal(kind) else _stored(kind)
    )


def assert_equal(got, expected):
    """Values are compared as they print, so that NaN equals itself and -0 is not 0."""
    got.validate(full=True)
    assert got.column_names == expected.column_names
    for name, ours, theirs in zip(got.column_names, got.columns, expected.columns, strict=True):
        assert _mapped(ours.type, _stored) == _mapped(theirs.type, _stored), name
        plain = _mapped(ours.type, _comparable)
        pairs = zip(ours.cast(plain).to_pylist(), theirs.cast(plain).to_pylist(), strict=True)
        wrong = next((pair for pair in pairs if repr(pair[0]) != repr(pair[1])), None)
        assert wrong is None, name


def scanned(store, dataset="t", *options):
    data = colfs("scan", store.path / dataset, "--format", "parquet", *options).stdout
    return pq.read_table(pa.BufferReader(data), page_checksum_verification=True)


def assert_every_output(store, expected, dataset="t"):
    """The store is mounted."""
    assert_equal(pq.read_table(store.mnt / f"{dataset}.parquet"), expected)
    assert_equal(pa.ipc.open_file(store.mnt / f"{dataset}.arrow").read_all(), expected)
    assert_equal(scanned(store, dataset), expected)
