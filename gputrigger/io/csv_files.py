"""Reading and writing CSV and TSV files, plain or compressed."""

import io
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from functools import reduce
from pathlib import Path
from typing import Any

import awkward as ak
import fsspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..errors import InputError, OutputError
from .csv_cells import inert, typed
from .csv_layout import find_layout
from .sources import Chunk, Source
from .writers import Writer, arrow_table

HEAD_BYTES, LONGEST_ROW = 1 << 18, 1 << 22


class CsvSource(Source):
    """A column's type depends on all its cells, so the columns that are asked for are read whole, and kept."""

    def __init__(self, path: str) -> None:
        self.path, self.n_entries = path, -1  # not known before it is read
        self.columns: dict[str, Any] = {}
        with self._open() as stream:
            try:
                lines = io.TextIOWrapper(stream, "utf-8-sig").readlines(HEAD_BYTES)
            except UnicodeDecodeError:
                raise InputError(f"{path}: is not ROOT, Parquet or UTF-8 text; save it as CSV UTF-8") from None
        self.layout = find_layout(lines, path)
        self.names, self.has_rows = self.layout.names, any(map(str.strip, lines[self.layout.skipped :]))

    def _open(self) -> Any:
        return fsspec.core.OpenFile(*fsspec.url_to_fs(self.path), compression="infer")

    def _text(self) -> Any:
        """pyarrow takes one character between cells, so runs of spaces are shortened for it."""
        if self.layout.delimiter != " ":
            return self._open()
        with self._open() as stream:
            return io.BytesIO(re.sub(rb"(?m)^ +| +(?= |\r?$)", b"", stream.read()))

    def _options(self, names: Sequence[str]) -> tuple[Any, Any, Any]:
        def judge(row: Any) -> str:
            return "skip" if not row.text.strip() or row.text.startswith("#") else "error"

        layout = self.layout
        return (
            pyarrow.csv.ReadOptions(skip_rows=layout.skipped, column_names=self.names, block_size=LONGEST_ROW),
            pyarrow.csv.ParseOptions(delimiter=layout.delimiter, newlines_in_values=True, invalid_row_handler=judge),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), include_columns=names),
        )

    def batches(self, names: Sequence[str]) -> Iterator[Any]:
        """The cells as text, in one Arrow batch or more."""
        if not self.has_rows:
            yield pa.record_batch({name: pa.array([], pa.string()) for name in names})
            return
        with self._text() as stream:
            yield from pyarrow.csv.open_csv(stream, *self._options(names))

    def _cells(self, names: Sequence[str]) -> Any:
        if not self.has_rows:
            return pa.Table.from_batches(self.batches(names))
        with self._text() as stream:
            return pyarrow.csv.read_csv(stream, *self._options(names))

    def _without_empty_rows(self, cells: Any) -> Any:
        """Spreadsheets write rows of separators alone."""

        def filled(table: Any) -> Any:
            return reduce(pc.or_, (pc.not_equal(column, "") for column in table.columns))

        if pc.all(filled(cells)).as_py() is not False:
            return cells
        return cells.filter(filled(cells if cells.num_columns == len(self.names) else self._cells(self.names)))

    def _chunks(self, names: Sequence[str], step: int, pool: Executor | None) -> Iterator[Chunk]:
        if new := [name for name in names if name not in self.columns]:
            cells = self._without_empty_rows(self._cells(new))
            self.columns |= {name: typed(cells[name], self.layout.decimal_comma) for name in new}
        table = pa.table({name: self.columns[name] for name in names})
        for start in range(0, max(len(table), 1), step):
            yield {name: ak.drop_none(ak.from_arrow(table[name].slice(start, step))) for name in names}


class CsvWriter(Writer):
    def _table(self, chunk: Chunk) -> Any:
        columns = arrow_table(chunk).columns
        names = inert(pa.array(list(chunk))).to_pylist()
        return pa.table([inert(column) if pa.types.is_string(column.type) else column for column in columns], names)

    def _start(self, chunk: Chunk) -> None:
        for name, array in chunk.items():
            if array.ndim > 1:
                raise OutputError(f"{self.path}: cannot write {name}, which holds lists, to CSV; write Parquet")
        name = Path(self.path).name.lower()
        self.stream = pa.output_stream(self.file, "gzip" if name.endswith(".gz") else None)
        options = pyarrow.csv.WriteOptions(delimiter="\t" if name.removesuffix(".gz").endswith(".tsv") else ",")
        self.output = pyarrow.csv.CSVWriter(self.stream, self._table(chunk).schema, write_options=options)

    def _extend(self, chunk: Chunk) -> None:
        self.output.write_table(self._table(chunk))

    def finish(self) -> None:
        self.output.close()
        self.stream.close()
