"""A dataset as a lazy Polars frame.

Polars' filter is read from its JSON form, which may change between releases. What is not
understood is not pushed down, and Polars tests the whole filter on what comes back in any case.
"""

import decimal
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from colfs._pushdown import MIRRORS, Condition, Join, Test, negation, stages_of

if TYPE_CHECKING:
    from colfs._dataset import Dataset

# Each frame costs Polars some work of its own, so several blocks make one.
FRAME_ROWS = 65536
FRAME_BYTES = 32 << 20

_COMPARISONS = {"Eq": "eq", "NotEq": "ne", "Lt": "lt", "LtEq": "le", "Gt": "gt", "GtEq": "ge"}
_JOINS = {"And": True, "LogicalAnd": True, "Or": False, "LogicalOr": False}
_UNITS = {"Milliseconds": "ms", "Microseconds": "us", "Nanoseconds": "ns"}
_BETWEEN = {"Both": ("ge", "le"), "Left": ("ge", "lt"), "Right": ("gt", "le"), "None": ("gt", "lt")}


def _path(node: Any, dataset: "Dataset") -> tuple[str, ...] | None:
    match node:
        case {"Column": str(name)}:
            return (name,)
        case {"Function": {"input": [inner], "function": {"StructExpr": {"FieldByName": name}}}}:
            outer = _path(inner, dataset)
            return outer and (*outer, name)
        case {
            "Cast": {"expr": {"Column": name}, "dtype": {"Literal": {"Decimal": [digits, places]}}}
        }:
            type = dataset.schema.field(name).type
            wider = pa.types.is_decimal(type) and type.scale <= places
            return (name,) if wider and type.precision - type.scale <= digits - places else None
    return None


def _literal(node: Any) -> pa.Scalar | None:
    match node:
        case {"Literal": {"Scalar": dict(scalar)}} if len(scalar) == 1:
            ((kind, value),) = scalar.items()
        case _:
            return None
    match kind, value:
        case "Date", int():
            return pa.scalar(value, pa.date32())
        case "Datetime", [int(ticks), unit, zone]:
            return pa.scalar(ticks, pa.timestamp(_UNITS[unit], zone and "UTC"))
        case "Decimal", [int(digits), _, int(places)]:
            return pa.scalar(decimal.Decimal(f"{digits}E{-places}"))
        case "List", list():
            items = pa.ipc.open_stream(bytes(value)).read_all().column(0).combine_chunks()
            items = items.cast(pa.string()) if pa.types.is_string_view(items.type) else items
            return pa.ListArray.from_arrays([0, len(items)], items)[0]
        case ("String", str()) | ("Boolean", bool()) | ("Float32" | "Float64", float()):
            return pa.scalar(value, pa.float32() if kind == "Float32" else None)
        case _, int() if kind.startswith(("Int", "UInt")):
            return pa.scalar(value)
    return None


def _function(function: Any, path: tuple[str, ...], values: list[Any]) -> Condition:
    match function, values:
        case {"Boolean": "IsNull" | "IsNotNull" as name}, []:
            return Test(path, "null" if name == "IsNull" else "notnull")
        case {"Boolean": {"IsBetween": {"closed": closed}}}, [low, high]:
            lower, upper = _BETWEEN[closed]
            return Join(True, [Test(path, lower, [low]), Test(path, upper, [high])])
        case {"Boolean": {"IsIn": {"nulls_equal": False}}}, [pa.ListScalar() as listed]:
            return Test(path, "in", list(listed.values))
        case {"StringExpr": "StartsWith"}, [_]:
            return Test(path, "prefix", values)
        case {"StringExpr": {"Contains": {"literal": True}}}, [_]:
            return Test(path, "contains", values)
    return None


def _condition(node: Any, dataset: "Dataset") -> Condition:
    match node:
        case {"BinaryExpr": {"left": left, "op": op, "right": right}} if op in _JOINS:
            return Join(_JOINS[op], [_condition(left, dataset), _condition(right, dataset)])
        case {"BinaryExpr": {"left": left, "op": op, "right": right}} if op in _COMPARISONS:
            test = _COMPARISONS[op]
            for column, other, operator in (left, right, test), (right, left, MIRRORS[test]):
                path, value = _path(column, dataset), _literal(other)
                if path and value is not None:
                    return Test(path, operator, [value])
        case {"Function": {"input": [inner], "function": {"Boolean": "Not"}}}:
            return negation(_condition(inner, dataset))
        case {"Function": {"input": [first, *rest], "function": function}}:
            path, values = _path(first, dataset), [_literal(other) for other in rest]
            if path and all(value is not None for value in values):
                return _function(function, path, values)
        case {"Column": str(name)}:
            return Test((name,), "eq", [pa.scalar(True)])
    return None


def narrowed(dataset: "Dataset", predicate: Any) -> "Dataset":
    """A view that has every row for which a Polars expression holds."""
    import polars

    try:
        condition = _condition(json.loads(predicate.meta.serialize(format="json")), dataset)
    except (
        polars.exceptions.PolarsError,
        pa.ArrowException,
        LookupError,
        ArithmeticError,
        ValueError,
        RecursionError,
    ):
        return dataset
    return dataset._view(*stages_of(dataset._translator.translate(condition)[0]))


def _tables(reader: pa.RecordBatchReader) -> Iterator[pa.Table]:
    batches, rows, size = [], 0, 0
    for batch in reader:
        batches.append(batch)
        rows, size = rows + len(batch), size + batch.get_total_buffer_size()
        if rows >= FRAME_ROWS or size >= FRAME_BYTES:
            yield pa.Table.from_batches(batches)
            batches, rows, size = [], 0, 0
    yield pa.Table.from_batches(batches, reader.schema)


def scan(dataset: "Dataset") -> Any:
    import polars
    from polars.io.plugins import register_io_source

    def source(
        columns: list[str] | None, predicate: Any, limit: int | None, _: int | None
    ) -> Iterator[Any]:
        wanted = dataset.schema.names if columns is None else columns
        tested = [] if predicate is None else predicate.meta.root_names()
        # A frame without columns has no rows either.
        names = list(dict.fromkeys([*wanted, *tested])) or dataset.schema.names[:1]
        # Polars asks for both where the limit comes first.
        view = dataset if limit is None else dataset.range(1, max(limit, 1))
        view = view if predicate is None else narrowed(view, predicate)
        for table in _tables(view.to_batches(names)):
            frame = polars.DataFrame(table).head(len(table) if limit != 0 else 0)
            frame = frame if predicate is None else frame.filter(predicate)
            yield (
                frame if len(wanted) in (0, len(names)) else frame.select(frame[n] for n in wanted)
            )

    return register_io_source(source, schema=polars.DataFrame(dataset.schema.empty_table()).schema)
