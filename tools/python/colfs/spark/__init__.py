"""A data source for PySpark 4.1, over a store on a filesystem that the executors share.

spark.dataSource.register(colfs.spark.ColfsDataSource)
spark.read.format("colfs").load("store/trips")
df.write.format("colfs").mode("append").save("store/trips")
"""

from pyspark.sql.datasource import DataSource
from pyspark.sql.types import StructType

import colfs
from colfs._errors import invalid
from colfs.spark._reader import PushdownReader, Reader
from colfs.spark._types import spark_schema
from colfs.spark._writer import Writer

__all__ = ["ColfsDataSource"]


class ColfsDataSource(DataSource):
    """Reading takes `version`, `columns`, `where`, `pushdown`, `batch_size` and `split_rows`."""

    # Spark pickles this object once it has the schema, and a dataset pickles with its version, so
    # every query on one DataFrame reads the same rows.
    _dataset: colfs.Dataset | None = None

    @classmethod
    def name(cls) -> str:
        return "colfs"

    def schema(self) -> StructType:
        self._dataset = self._open()
        columns = self.options.get("columns")
        names = None if columns is None else [name.strip() for name in columns.split(",")]
        return spark_schema(self._dataset.take([], names).schema if names else self._dataset.schema)

    def reader(self, schema: StructType) -> Reader:
        where = [predicate for predicate in self.options.get("where", "").split("/") if predicate]
        dataset = self._dataset or self._open()
        return (PushdownReader if self._flag("pushdown") else Reader)(
            dataset.path,
            dataset.version,
            schema,
            where,
            split_rows=self._number("split_rows"),
            batch_size=self._number("batch_size"),
        )

    def writer(self, schema: StructType, overwrite: bool) -> Writer:
        return Writer(self._path(), schema, "overwrite" if overwrite else "append")

    def _path(self) -> str:
        path = self.options.get("path")
        if not path:
            raise invalid("name one dataset, as in load('STORE/NAME') or save('STORE/NAME')")
        if "://" in path and not path.startswith("file://"):
            raise invalid(f"{path} is not a path; the store must lie on a shared filesystem")
        return path.removeprefix("file://")

    def _number(self, option: str) -> int | None:
        text = self.options.get(option)
        if text is not None and not (text.isdecimal() and int(text) > 0):
            raise invalid(f"the option {option} must be a number from 1, not {text!r}")
        return None if text is None else int(text)

    def _flag(self, option: str) -> bool:
        text = self.options.get(option, "false")
        if text.lower() not in ("true", "false"):
            raise invalid(f"the option {option} must be true or false, not {text!r}")
        return text.lower() == "true"

    def _open(self) -> colfs.Dataset:
        return colfs.open(self._path(), self._number("version"))
