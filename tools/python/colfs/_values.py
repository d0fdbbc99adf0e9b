"""Python's values as the text that the engine reads."""

import datetime
import decimal
import json
import math
import sys
from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from colfs._errors import invalid
from colfs._library import WHERE_IN, Stage, escape

DECIMAL_DIGITS = 38
_ESCAPES = str.maketrans({"\\": "\\\\", "\n": "\\n", "\r": "\\r"})


def _plain(value: Any) -> Any:
    if (pandas := sys.modules.get("pandas")) and (value is pandas.NA or value is pandas.NaT):
        return None
    if isinstance(value, pa.Time64Scalar | pa.TimestampScalar) and value.type.unit == "ns":
        # Python's own times end at microseconds.
        return value.cast(pa.string()).as_py()
    if isinstance(value, pa.Scalar):
        return value.as_py()
    if getattr(getattr(value, "dtype", None), "kind", "") in ("M", "m"):
        return _plain(pa.scalar(value))
    return value.tolist() if hasattr(value, "tolist") else value


def _leaf(value: object) -> object:
    plain = _plain(value)
    return plain if isinstance(plain, list | int | float) else text_of(plain)


def text_of(value: object) -> str | None:
    """The value's text, with no escapes, or None for a null."""
    value = _plain(value)
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if isinstance(value, decimal.Decimal) and abs(value.adjusted()) <= DECIMAL_DIGITS:
        # With an exponent it would be read as a float.
        return f"{value:f}"
    if isinstance(value, int | float | decimal.Decimal):
        return str(value)
    if isinstance(value, bytes):
        return "\\x" + value.hex()
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        size = abs(value)
        fraction = size.microseconds * 1000 + getattr(size, "nanoseconds", 0)
        return f"{'-' * (size != value)}PT{size.days * 86400 + size.seconds}.{fraction:09}S"
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, default=_leaf, ensure_ascii=False, separators=(",", ":"))
    raise invalid(f"a column cannot hold {type(value).__name__}")


def list_stage(column: str, values: Iterable[object]) -> Stage:
    """The view of the rows whose value is one of these."""
    if isinstance(values, str | bytes):
        raise TypeError("expected a list of values, not one string")
    texts = (text_of(value) for value in values)
    lines = "".join(f"{text.translate(_ESCAPES)}\n" for text in texts if text is not None)
    # The null keeps a first value that starts with a byte-order mark whole.
    return WHERE_IN, escape(column).replace("=", "%3D") + "=\\N\n" + lines
