"""Reading: the driver cuts a scan into splits, and each is one partition."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql.datasource import DataSourceReader, Filter, InputPartition
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

import colfs
from colfs import distributed
from colfs.spark._filters import predicate
from colfs.spark._types import conform, spark_schema

PREDICATES_MAX = 64


@dataclass
class Reader(DataSourceReader):
    """Executors unpickle this, so it holds no dataset: they must not open the manifest."""

    path: str
    version: int
    version_id: str
    schema: StructType
    where: list[str]
    split_rows: int | None
    batch_size: int | None

    def _open(self) -> colfs.Dataset:
        return colfs.Dataset(self.path, self.version, version_id=self.version_id)

    def partitions(self) -> list[InputPartition]:
        dataset = self._open()
        splits = distributed.split(dataset, self.schema.names, self.where, self.split_rows)
        return [InputPartition(split) for split in splits]

    def read(self, partition: InputPartition | None) -> Iterator[pa.RecordBatch]:
        # Spark makes one partition of None where there are no splits.
        if partition is not None:
            schema = to_arrow_schema(self.schema)
            for batch in distributed.read_split(self.path, partition.value, self.batch_size):
                yield conform(batch, schema)


class PushdownReader(Reader):
    """Takes over Spark's filters. This must be asked for, even where Spark's setting allows it.

    Spark 4.1 keeps one plan for each `load`. Once a query has pushed a filter down, every other
    scan of that DataFrame that pushes none gets the filtered rows, and no reader can tell.
    """

    def pushFilters(self, filters: list[Filter]) -> Iterable[Filter]:
        dataset = self._open()
        names = dataset.schema.names + dataset.blob_columns
        # A time is read as a string, and a given schema may cast. Neither compares as stored.
        stored = spark_schema(pa.schema(f for f in dataset.schema if not pa.types.is_time(f.type)))
        natural = {field.name: field.dataType for field in stored}
        testable = {f.name: f.dataType for f in self.schema if natural.get(f.name) == f.dataType}
        left = []
        for filter in filters:
            text = predicate(filter, testable, names)
            if text is None or len(self.where) >= PREDICATES_MAX:
                left.append(filter)
            else:
                self.where.append(text)
        return left
