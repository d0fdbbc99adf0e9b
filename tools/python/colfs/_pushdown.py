"""Turns another engine's filter into predicates that keep every row that the filter keeps.

Nulls are as in SQL, and NaN is above every number, as in DuckDB, Polars and colfs alike.
"""

import datetime
import itertools
import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from colfs._library import WHERE, Stage, escape
from colfs._values import text_of

CLAUSES_MAX = 64
# A float tells apart all decimals of this many digits.
FLOAT_DIGITS = 15
_OPPOSITES = {"eq": "ne", "lt": "ge", "gt": "le", "in": "notin", "null": "notnull"}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}
MIRRORS = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_PLACES = {"s": 0, "ms": 3, "us": 6, "ns": 9}


@dataclass(frozen=True)
class Test:
    """One of the predicates' operators, on a column or on the path to a struct's field."""

    path: tuple[str, ...]
    operator: str
    values: Sequence[pa.Scalar] = ()


@dataclass(frozen=True)
class Join:
    """All of the parts, or any of them."""

    every: bool
    parts: Sequence["Condition"]


# None is a condition that cannot be translated.
Condition = Test | Join | None
# Each clause lists predicates, one of which must hold.
Clauses = list[list[str]]


def negation(condition: Condition) -> Condition:
    if isinstance(condition, Join):
        return Join(not condition.every, [negation(part) for part in condition.parts])
    if condition is None or condition.operator not in _OPPOSITES:
        return None
    return Test(condition.path, _OPPOSITES[condition.operator], condition.values)


def stages_of(clauses: Clauses) -> list[Stage]:
    return [
        (WHERE, text)
        for clause in clauses
        for text in [word for predicate in clause for word in (".or", predicate)][1:]
    ]


def _is_string(type: pa.DataType) -> bool:
    return bool(pa.types.is_string(type) or pa.types.is_large_string(type))


def _timestamp_text(value: pa.Scalar) -> str:
    places = _PLACES[value.type.unit]
    seconds, fraction = divmod(value.value, 10**places)
    moment = datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=seconds)
    return f"{moment.isoformat()}.{fraction:0{places}}"


class Translator:
    """For one dataset. With `floats`, the filter sees its decimal columns as float64."""

    def __init__(self, stored: pa.Schema, floats: bool) -> None:
        self._types = dict(zip(stored.names, stored.types, strict=True))
        self._dotted = [name for name in self._types if "." in name]
        self._floats = floats

    def translate(self, condition: Condition) -> tuple[Clauses, bool]:
        """The clauses, and whether they keep no other rows than the condition does."""
        if not isinstance(condition, Join):
            predicate = condition and self._predicate(condition)
            return ([[predicate]], True) if predicate else ([], False)
        parts = [self.translate(part) for part in condition.parts]
        exact = all(exact for _, exact in parts)
        if condition.every:
            return [clause for clauses, _ in parts for clause in clauses], exact
        if not parts or math.prod(len(clauses) for clauses, _ in parts) > CLAUSES_MAX:
            return [], False
        choices = itertools.product(*(clauses for clauses, _ in parts))
        return [list(itertools.chain(*choice)) for choice in choices], exact

    def type_of(self, path: Sequence[str]) -> pa.DataType | None:
        type = self._types.get(path[0])
        for name in path[1:]:
            if type is None or not pa.types.is_struct(type) or type.get_field_index(name) < 0:
                return None
            type = type.field(name).type
        return type

    def _is_plain(self, test: Test) -> bool:
        """Whether the predicate's text cannot be taken to name another column."""
        name = ".".join(test.path)
        if len(test.path) == 1:
            return not any(other.startswith(f"{name}.{test.operator}") for other in self._dotted)
        fields = (
            field.name
            for depth in range(1, len(test.path))
            for field in self.type_of(test.path[:depth]) or ()
        )
        return (
            len(name.encode()) < 256
            and not any("." in field or "\0" in field for field in fields)
            and not any(other.startswith(f"{test.path[0]}.") for other in self._dotted)
        )

    def _predicate(self, test: Test) -> str | None:
        type = self.type_of(test.path)
        if type is None or not self._is_plain(test):
            return None
        start = f"{escape('.'.join(test.path))}.{test.operator}"
        if test.operator in ("null", "notnull"):
            return start
        if test.operator in ("prefix", "contains") and not _is_string(type):
            return None
        try:
            texts = [self._literal(test, type, value) for value in test.values]
        except (OverflowError, ValueError):
            return None
        if not texts or any(text is None or "\0" in text for text in texts):
            return None
        return f"{start}.{','.join(escape(text or '') for text in texts)}"

    def _literal(self, test: Test, type: pa.DataType, value: pa.Scalar) -> str | None:
        """The value's text, if comparing that with the stored column has the same outcome."""
        kinds, given = pa.types, value.type
        if not value.is_valid:
            return None
        if kinds.is_timestamp(type) and kinds.is_timestamp(given):
            return _timestamp_text(value) if bool(type.tz) == bool(given.tz) else None
        if self._floats and kinds.is_decimal(type) and len(test.path) == 1:
            number = kinds.is_floating(given) or kinds.is_integer(given)
            return (
                text_of(float(value.as_py())) if number and type.precision <= FLOAT_DIGITS else None
            )
        if type in (pa.float32(), pa.float64()) and (
            kinds.is_floating(given) or kinds.is_integer(given)
        ):
            wide, form = float(value.as_py()), "f" if type == pa.float32() else "d"
            fits = math.isnan(wide) or struct.unpack(form, struct.pack(form, wide)) == (
                value.as_py(),
            )
            return text_of(wide) if fits else None
        if all(kinds.is_integer(one) or kinds.is_decimal(one) for one in (type, given)):
            return text_of(value)
        for alike in _is_string, kinds.is_boolean, kinds.is_date, kinds.is_binary:
            if alike(type) and alike(given):
                return text_of(value)
        return None
