"""Reading: the driver cuts a scan into splits, and each is one partition."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql.datasource import DataSourceReader, Filter, InputPartition
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

import colfs
from colfs import distributed
from colfs.spark._filters import predicate
from colfs.spark._types import conform, spark_schema

PREDICATES_MAX = 64


class _OptionalPushdown:
    """A pushFilters that Spark calls if pushdown is enabled, and does without otherwise.

    With pushdown off, Spark refuses a reader whose `pushFilters.__func__` is not the base class's,
    in case it depends on the call. This one does not: Spark then filters the rows itself.
    """

    __func__ = staticmethod(DataSourceReader.pushFilters)

    def __init__(self, reader: "Reader") -> None:
        self._reader = reader

    def __call__(self, filters: list[Filter]) -> Iterable[Filter]:
        return [filter for filter in filters if not self._reader.push(filter)]


class Reader(DataSourceReader):
    """Executors unpickle this, so it holds no dataset: they must not open the manifest."""

    def __init__(
        self,
        dataset: colfs.Dataset,
        schema: StructType,
        where: list[str],
        split_rows: int | None,
        batch_size: int | None,
    ) -> None:
        self._path, self._version = dataset.path, dataset.version
        self._schema, self._where = to_arrow_schema(schema), where
        self._split_rows, self._batch_size = split_rows, batch_size
        self._names = dataset.schema.names + dataset.blob_columns
        # A time is read as a string, and a given schema may cast. Neither compares as stored.
        natural = spark_schema(pa.schema(f for f in dataset.schema if _compares_as_read(f.type)))
        stored = {field.name: field.dataType for field in natural}
        self._testable = {f.name: f.dataType for f in schema if stored.get(f.name) == f.dataType}

    @property
    def pushFilters(self) -> _OptionalPushdown:
        return _OptionalPushdown(self)

    def push(self, filter: Filter) -> bool:
        text = predicate(filter, self._testable, self._names)
        if text is None or len(self._where) >= PREDICATES_MAX:
            return False
        self._where.append(text)
        return True

    def partitions(self) -> list[InputPartition]:
        dataset = colfs.open(self._path, self._version)
        splits = distributed.split(dataset, self._schema.names, self._where, self._split_rows)
        return [InputPartition(split) for split in splits]

    def read(self, partition: InputPartition | None) -> Iterator[pa.RecordBatch]:
        # Spark makes one partition of None where there are no splits.
        if partition is not None:
            for batch in distributed.read_split(self._path, partition.value, self._batch_size):
                yield conform(batch, self._schema)


def _compares_as_read(stored: pa.DataType) -> bool:
    return not pa.types.is_time(stored)
