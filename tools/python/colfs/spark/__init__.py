"""A data source for PySpark 4.1, over a store on a filesystem that the executors share.

spark.dataSource.register(colfs.spark.ColfsDataSource)
spark.read.format("colfs").load("store/trips")
df.write.format("colfs").mode("append").save("store/trips")
"""

import contextlib
import os
import re
from typing import Any

from pyspark.sql import SparkSession
from pyspark.sql.datasource import DataSource
from pyspark.sql.types import StructField, StructType

import colfs
from colfs import distributed
from colfs._errors import invalid
from colfs.spark._reader import PushdownReader, Reader
from colfs.spark._types import spark_schema
from colfs.spark._writer import Writer

__all__ = ["ColfsDataSource"]

CASE_VARIABLE = "COLFS_SPARK_CASE_SENSITIVE"


def _as_stored(name: str, dataset: colfs.Dataset) -> str:
    """The dataset's spelling of a name, if Spark's setting for letter case lets it have another."""
    stored = dataset.schema.names + dataset.blob_columns
    if name in stored or os.environ.get(CASE_VARIABLE) == "true":
        return name
    alike = [other for other in stored if other.lower() == name.lower()]
    if len(alike) > 1:
        raise invalid(f"{name} matches several columns; set spark.sql.caseSensitive")
    return alike[0] if alike else name


class ColfsDataSource(DataSource):
    """Reading takes `version`, `columns`, `where`, `pushdown`, `batch_size` and `split_rows`."""

    # Spark pickles this object once it has the schema, and a dataset pickles with its version, so
    # every query on one DataFrame reads the same rows.
    _dataset: colfs.Dataset | None = None

    @classmethod
    def name(cls) -> str:
        """Spark asks this on the driver, as the source is registered."""
        session = SparkSession.getActiveSession()
        if not isinstance(session, SparkSession) or not hasattr(session, "_jsparkSession"):
            return "colfs"
        # The source itself runs in workers, which have no session to ask.
        setting = session.conf.get("spark.sql.caseSensitive")
        session.sparkContext.environment[CASE_VARIABLE] = str(setting).lower()
        # Spark refuses two sources of one name. With the jar, `format("colfs")` is the jar's.
        jvm: Any = session._jvm
        has_jar = jvm.org.apache.spark.util.Utils.classIsLoadable("colfs.spark.ColfsSource")
        return "colfs_python" if has_jar else "colfs"

    def schema(self) -> StructType:
        self._dataset = self._open()
        columns = self.options.get("columns")
        names = (
            [_as_stored(name.strip(), self._dataset) for name in columns.split(",")]
            if columns
            else None
        )
        return spark_schema(self._dataset.take([], names).schema if names else self._dataset.schema)

    def reader(self, schema: StructType) -> Reader:
        where = [predicate for predicate in self.options.get("where", "").split("/") if predicate]
        dataset = self._dataset or self._open()
        return (PushdownReader if self._flag("pushdown") else Reader)(
            dataset.path,
            dataset.version,
            dataset.version_id,
            schema,
            where,
            split_rows=self._number("split_rows"),
            batch_size=self._number("batch_size"),
        )

    def writer(self, schema: StructType, overwrite: bool) -> Writer:
        if not overwrite:
            with contextlib.suppress(colfs.NotFoundError):
                dataset = colfs.open(distributed.prepare(self._path()))
                schema = StructType(
                    [StructField(_as_stored(f.name, dataset), f.dataType) for f in schema]
                )
        return Writer(self._path(), schema, "overwrite" if overwrite else "append")

    def _path(self) -> str:
        path = self.options.get("path")
        if not path:
            raise invalid("name one dataset, as in load('STORE/NAME') or save('STORE/NAME')")
        path = re.sub(r"^file:(//(localhost)?(?=/))?", "", path)
        if re.match(r"[a-zA-Z][\w+.-]*:/", path):
            raise invalid(f"{path} is not a path; the store must lie on a shared filesystem")
        return path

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
        return colfs.open(self._path(), self.options.get("version"))
