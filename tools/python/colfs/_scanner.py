"""A scan with a pyarrow filter, as DuckDB asks a pyarrow dataset for one."""

import functools
import operator
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset

from colfs import _expression
from colfs._errors import invalid
from colfs._library import Stage, Strings, call_for_stream, list_strings, read_all
from colfs._pushdown import stages_of

if TYPE_CHECKING:
    from colfs._dataset import Dataset


class Scanner:
    """The parts of the filter that predicates can spell go to the engine, the rest to pyarrow."""

    def __init__(
        self,
        dataset: "Dataset",
        columns: Strings | Mapping[str, pc.Expression] | None,
        filter: pc.Expression | None,
        batch_size: int | None,
    ) -> None:
        self._dataset, self._batch_size = dataset, batch_size
        # Any other mapping is a list of its keys.
        computed = isinstance(columns, Mapping) and any(
            isinstance(value, pc.Expression) for value in columns.values()
        )
        self._computed = columns if computed else None
        self._columns = None if columns is None or self._computed else list_strings(columns)
        self._stages, self._rest = ([], None) if filter is None else self.plan(dataset, filter)

    @staticmethod
    def plan(dataset: "Dataset", filter: pc.Expression) -> tuple[list[Stage], pc.Expression | None]:
        """The predicates, and what is left to test on the rows that they keep."""
        tree = _expression.parse(filter)
        if tree is None:
            return [], filter
        stages, left = [], []
        for part in _expression.conjuncts(tree):
            if isinstance(part, pa.BooleanScalar) and part.as_py():
                continue
            clauses, exact = dataset._translator.translate(_expression.condition_of(part))
            stages += stages_of(clauses)
            left += [] if exact else [part]
        try:
            rest = [_expression.rebuild(part) for part in left]
        except LookupError:
            return [], filter
        return stages, functools.reduce(operator.and_, rest) if rest else None

    @property
    def dataset_schema(self) -> pa.Schema:
        return self._dataset.schema

    @property
    def projected_schema(self) -> pa.Schema:
        return self.to_reader().schema

    def _scan(self, columns: list[str] | None) -> pa.RecordBatchReader:
        options = self._dataset._options(columns, self._stages, self._batch_size)
        return call_for_stream("scan", self._dataset._handle, options)

    def _filtered(self, rest: pc.Expression) -> pa.RecordBatchReader:
        names = self._dataset.schema.names
        wanted = names if self._columns is None else self._columns
        tree = _expression.parse(rest)
        tested = names if tree is None else _expression.columns_of(tree)
        source = self._scan(list(dict.fromkeys([*wanted, *tested])))
        schema = source.schema.empty_table().filter(rest).select(wanted).schema

        def batches() -> Iterator[pa.RecordBatch]:
            for batch in source:
                kept = pa.Table.from_batches([batch]).filter(rest).select(wanted)
                yield from (part for part in kept.to_batches() if len(part))

        return pa.RecordBatchReader.from_batches(schema, batches())

    def to_reader(self) -> pa.RecordBatchReader:
        reader = self._scan(self._columns) if self._rest is None else self._filtered(self._rest)
        if self._computed:
            return pyarrow.dataset.Scanner.from_batches(reader, columns=self._computed).to_reader()
        return reader

    to_batches = to_reader

    def to_table(self) -> pa.Table:
        return read_all(self.to_reader())

    def count_rows(self) -> int:
        return sum(len(batch) for batch in self.to_reader())

    def head(self, count: int) -> pa.Table:
        if count < 0:
            raise invalid(f"cannot give {count} rows")
        reader = self.to_reader()

        def first(left: int) -> Iterator[pa.RecordBatch]:
            while left > 0 and (batch := next(iter(reader), None)) is not None:
                yield batch.slice(0, left)
                left -= len(batch)

        return read_all(pa.RecordBatchReader.from_batches(reader.schema, first(count)))
