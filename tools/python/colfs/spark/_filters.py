"""Spark's filters as predicates, where the two mean exactly the same."""

import datetime
import decimal
from collections.abc import Collection, Mapping

from pyspark.sql import datasource as spark
from pyspark.sql import types

_OPERATORS: dict[type, str] = {
    spark.EqualTo: "eq",
    spark.EqualNullSafe: "eq",
    spark.LessThan: "lt",
    spark.LessThanOrEqual: "le",
    spark.GreaterThan: "gt",
    spark.GreaterThanOrEqual: "ge",
    spark.StringStartsWith: "prefix",
    spark.In: "in",
    spark.IsNull: "null",
    spark.IsNotNull: "notnull",
}
_NEGATED: dict[type, str] = {spark.EqualTo: "ne", spark.IsNull: "notnull", spark.IsNotNull: "null"}
_FLOATS = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}


def _escape(text: str) -> str:
    return text.replace("%", "%25").replace("/", "%2F").replace(",", "%2C")


def _literal(value: object, column: types.DataType) -> str | None:
    if isinstance(value, bool):
        return str(value).lower() if isinstance(column, types.BooleanType) else None
    if isinstance(value, int | decimal.Decimal):
        number = decimal.Decimal(value)
        # PySpark has rounded a longer literal to the precision of Python's decimal context.
        intact = len(number.as_tuple().digits) < decimal.getcontext().prec
        exact = isinstance(column, types.IntegralType | types.DecimalType)
        return format(number, "f") if intact and exact else None
    if isinstance(value, float) and isinstance(column, types.FloatType | types.DoubleType):
        return _FLOATS.get(repr(value), repr(value))
    if isinstance(value, str) and isinstance(column, types.StringType):
        return None if "\0" in value else _escape(value)
    if isinstance(value, datetime.datetime):
        same = types.TimestampType if value.tzinfo else types.TimestampNTZType
        return value.isoformat(" ") if isinstance(column, same) else None
    if isinstance(value, datetime.date) and isinstance(column, types.DateType):
        return value.isoformat()
    return None


def predicate(
    filter: spark.Filter, columns: Mapping[str, types.DataType], names: Collection[str]
) -> str | None:
    """None leaves the filter to Spark. It may test `columns`; the dataset has `names`."""
    operators = _OPERATORS
    if isinstance(filter, spark.Not):
        filter, operators = filter.child, _NEGATED
    operator = operators.get(type(filter))
    path: tuple[str, ...] = getattr(filter, "attribute", ())
    if not operator or len(path) != 1 or path[0] not in columns:
        return None
    # The longest name that fits a predicate wins, and that might be another column's.
    if "%" in path[0] or any(name.startswith(f"{path[0]}.{operator}") for name in names):
        return None
    text = f"{_escape(path[0])}.{operator}"
    if not hasattr(filter, "value"):
        return text
    values = filter.value if operator == "in" else [filter.value]
    literals = [_literal(value, columns[path[0]]) for value in values]
    if not literals or None in literals:
        return None
    return f"{text}.{','.join(map(str, literals))}"
