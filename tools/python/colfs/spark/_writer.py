"""Writing: each task stages a part, and the driver commits one part for each task."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql.datasource import DataSourceArrowWriter, WriterCommitMessage
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from colfs import distributed
from colfs._errors import invalid
from colfs._write import Mode
from colfs.spark._types import conform


@dataclass
class Part(WriterCommitMessage):
    staged: bytes


def _parts(messages: list[WriterCommitMessage | None]) -> list[bytes]:
    return [message.staged for message in messages if isinstance(message, Part)]


class Writer(DataSourceArrowWriter):
    def __init__(self, path: str, schema: StructType, mode: Mode) -> None:
        self._path, self._schema, self._mode = (
            distributed.prepare(path),
            to_arrow_schema(schema),
            mode,
        )
        # A name or type that cannot be stored is refused before any task runs.
        self.abort([self.write(iter([]))])

    def write(self, iterator: Iterator[pa.RecordBatch]) -> Part:
        # Timestamps arrive labelled with the session's zone, and strings maybe as large ones.
        batches = (conform(batch, self._schema) for batch in iterator)
        rows = pa.RecordBatchReader.from_batches(self._schema, batches)
        return Part(distributed.stage(rows, self._path))

    def commit(self, messages: list[WriterCommitMessage | None]) -> None:
        if None in messages:
            raise invalid("a task of the job gave no rows to commit")
        parts = _parts(messages or [self.write(iter([]))])
        distributed.commit(parts, self._path, self._mode)

    def abort(self, messages: list[WriterCommitMessage | None]) -> None:
        distributed.discard(_parts(messages), self._path)
