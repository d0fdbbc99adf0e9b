"""How columns look to Spark, which has fewer types."""

import pyarrow as pa
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import StructField, StructType

from colfs._errors import invalid

_WIDER = {
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20, 0),
    pa.date64(): pa.date32(),
}


def _nearest(stored: pa.DataType) -> pa.DataType:
    # Spark 4.1 refuses its own time type unless a setting allows it.
    return pa.string() if pa.types.is_time(stored) else _WIDER.get(stored, stored)


def spark_schema(schema: pa.Schema) -> StructType:
    return StructType(
        [StructField(field.name, from_arrow_type(_nearest(field.type), True)) for field in schema]
    )


def _convert(column: pa.Array, field: pa.Field) -> pa.Array:
    try:
        converted = column.cast(field.type)
        # pyarrow's checks let a float be rounded, and a date wrap around.
        if pa.types.is_floating(column.type) or pa.types.is_temporal(field.type):
            _check_reversible(column, converted)
        return converted
    except pa.ArrowException as error:
        raise invalid(
            f"column {field.name}: Spark would change a value by reading {column.type} as "
            f"{field.type} ({error}); leave it out with the `columns` option"
        ) from None


def _check_reversible(column: pa.Array, converted: pa.Array) -> None:
    back = converted.cast(column.type)
    if back != column and back.cast(pa.string()) != column.cast(pa.string()):
        raise pa.ArrowInvalid("it does not fit")


def conform(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """Cast a batch to what Spark expects, or refuse if a value would change."""
    columns = [
        column if column.type == field.type else _convert(column, field)
        for column, field in zip(batch.columns, schema, strict=True)
    ]
    return pa.record_batch(columns, schema=schema)
