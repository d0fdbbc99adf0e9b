"""Takes a pyarrow expression apart, which pyarrow itself offers no way to do.

A pickled expression is an Arrow file. Its metadata lists the nodes in order, and its one row holds
their literals and options. What is not understood here is left for pyarrow to evaluate.
"""

import ctypes
import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from colfs._library import ArrowStruct
from colfs._pushdown import MIRRORS, Condition, Join, Test, negation

_COMPARISONS = {
    "equal": "eq",
    "not_equal": "ne",
    "less": "lt",
    "less_equal": "le",
    "greater": "gt",
    "greater_equal": "ge",
}
_SEARCHES = {"starts_with": "prefix", "match_substring": "contains"}


@dataclass(frozen=True)
class Call:
    function: str
    arguments: list[Any]
    options: pa.StructScalar | None = None


# A call, the path to a column or field, or a literal.
Node: TypeAlias = Call | tuple[str, ...] | pa.Scalar


def _metadata(schema: pa.Schema) -> Iterator[tuple[str, str]]:
    """The pairs in order and with repeated keys, which only the C interface gives."""
    exported = ArrowStruct()
    schema._export_to_c(ctypes.addressof(exported))
    try:
        at, texts = exported[2] + 4, []
        for _ in range(2 * struct.unpack("i", ctypes.string_at(at - 4, 4))[0]):
            (size,) = struct.unpack("i", ctypes.string_at(at, 4))
            texts.append(ctypes.string_at(at + 4, size).decode())
            at += 4 + size
    finally:
        pa.Schema._import_from_c(ctypes.addressof(exported))
    return zip(texts[::2], texts[1::2], strict=True)


def _take_node(key: str, text: str, pairs: Iterator[tuple[str, str]], row: pa.RecordBatch) -> Node:
    if key == "literal":
        return row.column(int(text))[0]
    if key == "field_ref":
        return (text,)
    if key == "nested_field_ref":
        return tuple(next(pairs)[1] for _ in range(int(text)))
    if key != "call":
        raise ValueError(key)
    arguments, options = [], None
    while (pair := next(pairs))[0] != "end":
        if pair[0] == "options":
            options = row.column(int(pair[1]))[0]
        else:
            arguments.append(_take_node(*pair, pairs, row))
    return Call(text, arguments, options)


def parse(expression: pc.Expression) -> Node | None:
    try:
        file = pa.ipc.open_file(expression.__reduce__()[1][0])
        pairs = _metadata(file.schema)
        return _take_node(*next(pairs), pairs, file.get_batch(0))
    except (pa.ArrowException, ValueError, StopIteration, RecursionError):
        return None


def conjuncts(node: Node) -> list[Node]:
    if isinstance(node, Call) and node.function == "and_kleene":
        return [part for argument in node.arguments for part in conjuncts(argument)]
    return [node]


def columns_of(node: Node) -> list[str]:
    if isinstance(node, Call):
        return [name for argument in node.arguments for name in columns_of(argument)]
    return [node[0]] if isinstance(node, tuple) else []


def _test_of(call: Call, path: tuple[str, ...]) -> Condition:
    options, present = call.options, Test(path, "notnull")
    if call.function == "is_valid":
        return present
    if call.function == "is_nan":
        return Test(path, "eq", [pa.scalar(math.nan)])
    if options is None:
        return None
    if call.function == "is_null" and not options["nan_is_null"].as_py():
        return Test(path, "null")
    if call.function == "is_in" and options["null_matching_behavior"].as_py() in (0, 1):
        # A null is not in the list, and so is among the rows that are not.
        values = options["value_set"].values
        return None if values.null_count else Join(True, [present, Test(path, "in", list(values))])
    if call.function in _SEARCHES and not options["ignore_case"].as_py():
        pattern = options["pattern"].cast(pa.string())
        return Test(path, _SEARCHES[call.function], [pattern])
    return None


def condition_of(node: Node) -> Condition:
    if not isinstance(node, Call):
        return Test(node, "eq", [pa.scalar(True)]) if isinstance(node, tuple) else None
    if node.function in ("and_kleene", "or_kleene"):
        return Join(node.function == "and_kleene", [condition_of(part) for part in node.arguments])
    if node.function == "invert":
        return negation(condition_of(node.arguments[0]))
    match node.arguments, _COMPARISONS.get(node.function):
        case [tuple() as path, pa.Scalar() as value], str(operator):
            return Test(path, operator, [value])
        case [pa.Scalar() as value, tuple() as path], str(operator):
            return Test(path, MIRRORS[operator], [value])
        case [tuple() as path], _:
            try:
                return _test_of(node, path)
            except (KeyError, pa.ArrowException):
                return None
    return None


def rebuild(node: Node) -> pc.Expression:
    """The expression again, but with NaN above every number. LookupError if it has options that
    cannot be made again."""
    if not isinstance(node, Call):
        return pc.field(*node) if isinstance(node, tuple) else pc.scalar(node)
    arguments = [rebuild(argument) for argument in node.arguments]
    if node.options is None:
        built = pc.Expression._call(node.function, arguments)
        last = node.arguments[-1] if node.arguments else None
        above = node.function in ("greater", "greater_equal") and isinstance(
            last, pa.FloatScalar | pa.DoubleScalar
        )
        return built | arguments[0].is_nan() if above else built
    if node.function == "is_in" and node.options["null_matching_behavior"].as_py() == 0:
        return arguments[0].isin(node.options["value_set"].values)
    if node.function == "is_null":
        return arguments[0].is_null(node.options["nan_is_null"].as_py())
    raise LookupError(node.function)
