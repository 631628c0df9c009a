"""Writing events and tables, to a TTree or to Parquet."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import awkward as ak
import numpy as np
import uproot

from ..columns import level_of
from ..errors import OutputError
from ..events import EventBatch
from ..result import Result
from ..settings import PathLike
from .atomic import replacing
from .inputs import FORMATS
from .sources import RECORD_KEY, TREE, Chunk

OWN_COUNTER = "n_of_"


class Writer(ABC):
    """The first chunk sets the columns and their types."""

    def __init__(self, file: IO[bytes], path: PathLike, table: str | None) -> None:
        self.file, self.path, self.table = file, path, table
        self.types: dict[str, Any] = {}
        self.record: dict[str, Any] | None = None

    def write(self, chunk: Chunk) -> None:
        if not self.types:
            self.types = {name: array.type.content for name, array in chunk.items()}
            self._start(chunk)
        if different := set(chunk) ^ set(self.types):
            raise OutputError(f"{self.path}: only some inputs have {', '.join(sorted(different))}; write to a folder")
        if len(next(iter(chunk.values()))):
            self._extend({name: self._as_before(name, chunk[name]) for name in self.types})

    def _as_before(self, name: str, array: Any) -> Any:
        if array.type.content == self.types[name]:
            return array
        with suppress(TypeError, ValueError):
            if ak.array_equal(
                cast := ak.enforce_type(array, self.types[name]), array, equal_nan=True, dtype_exact=False
            ):
                return cast
        raise OutputError(f"{self.path}: the inputs store {name} with different types; write to a folder")

    @abstractmethod
    def _start(self, chunk: Chunk) -> None: ...

    @abstractmethod
    def _extend(self, chunk: Chunk) -> None: ...

    @abstractmethod
    def finish(self) -> None: ...


class _RootWriter(Writer):
    def write(self, chunk: Chunk) -> None:
        super().write(chunk if self.table is None else {name: _filled(array) for name, array in chunk.items()})

    def _start(self, chunk: Chunk) -> None:
        chunk = {name: _without_options(array) for name, array in chunk.items()}
        for name, array in chunk.items():
            if not _fits_a_ttree(array):
                raise OutputError(
                    f"{self.path}: cannot write {name}, of type {array.type.content}, to a TTree; write Parquet"
                )
        counters = {
            name: _counter(name, chunk, self.table is None) for name, array in chunk.items() if _is_jagged(array)
        }
        self.counters = set(counters.values())
        self.output = uproot.recreate(self.file, compression=uproot.ZSTD(1))
        types = {name: array.type.content for name, array in chunk.items() if name not in self.counters}
        self.tree = self.output.mktree(self.table or TREE, types, counter_name=counters.__getitem__)

    def _extend(self, chunk: Chunk) -> None:
        self.tree.extend({name: _without_options(array) for name, array in chunk.items() if name not in self.counters})

    def finish(self) -> None:
        if self.record is not None:
            self.output[RECORD_KEY] = json.dumps(self.record)
        self.output.close()


def _counter(name: str, chunk: Chunk, events: bool) -> str:
    """In events, the columns of one level share their counter, unless the chunk has one for this column alone."""
    own = OWN_COUNTER + name
    return own if own in chunk or not events or level_of(name) == "event" else f"n_{level_of(name)}s"


def _is_jagged(array: Any) -> bool:
    return array.ndim > 1 and isinstance(array.type.content, ak.types.ListType)


def _fits_a_ttree(array: Any) -> bool:
    """Text, or numbers in at most one list of varying length around any of fixed length."""
    kind = array.type.content.content if _is_jagged(array) else array.type.content
    while isinstance(kind, ak.types.RegularType):
        kind = kind.content
    numbers = isinstance(kind, ak.types.NumpyType) and re.fullmatch(r"bool|u?int\d+|float(32|64)", kind.primitive)
    return bool(numbers) or str(array.type.content) == "string"


def _filled(array: Any) -> Any:
    """pandas stores NaN as null, which a TTree does not have."""
    kind = str(array.type.content)
    blank = {"?float32": np.float32("nan"), "?float64": np.nan, "?string": ""}
    return ak.fill_none(array, blank[kind]) if kind in blank else array


def _without_options(array: Any) -> Any:
    """Parquet marks every column as nullable; drop the mark where no value is null."""
    if "?" not in array.typestr and "option" not in array.typestr:
        return array
    return array if any(ak.any(ak.is_none(array, axis)) for axis in range(array.ndim)) else ak.drop_none(array)


def arrow_table(chunk: Chunk) -> Any:
    import pyarrow

    options = {"extensionarray": False, "list_to32": True, "string_to32": True}
    arrays = {name: ak.to_arrow(array, **options) for name, array in chunk.items()}
    fields = [pyarrow.field(name, array.type, chunk[name].layout.is_option) for name, array in arrays.items()]
    return pyarrow.table(arrays, pyarrow.schema(fields))


class _ParquetWriter(Writer):
    def _start(self, chunk: Chunk) -> None:
        import pyarrow.parquet

        options = {"compression": "zstd", "use_dictionary": False, "write_statistics": False, "store_schema": False}
        self.output = pyarrow.parquet.ParquetWriter(self.file, arrow_table(chunk).schema, **options)
        self.empty = True

    def _extend(self, chunk: Chunk) -> None:
        self.output.write_table(arrow_table(chunk))
        self.empty = False

    def finish(self) -> None:
        if self.empty:  # awkward cannot read a file with no row group
            self.output.write_table(self.output.schema.empty_table())
        if self.record is not None:
            self.output.add_key_value_metadata({RECORD_KEY: json.dumps(self.record)})
        self.output.close()


def format_of(path: PathLike, table: bool = False) -> str:
    if table and Path(path).name.lower().removesuffix(".gz").endswith((".csv", ".tsv")):
        return "csv"
    if (suffix := Path(path).suffix.lower()) not in FORMATS:
        raise OutputError(f"{path}: an output's name must end in .root{', .csv, .tsv' * table} or .parquet")
    return FORMATS[suffix]


def _writer_of(format: str) -> type[Writer]:
    if format == "csv":
        from .csv_files import CsvWriter

        return CsvWriter
    return _RootWriter if format == "root" else _ParquetWriter


@contextmanager
def open_writer(path: PathLike, table: str | None = None) -> Iterator[Writer]:
    """For events, or for a `table` with this tree name. The file appears only when the block has succeeded."""
    kind = _writer_of(format_of(path, table is not None))
    with replacing(path) as temporary, closing(temporary.open("r+b")) as file:
        writer = kind(file, path, table)
        try:
            yield writer
        except BaseException:
            with suppress(Exception):  # or pyarrow would try, and complain, when the writer is collected
                writer.record = None
                writer.finish()
            raise
        writer.finish()


def as_chunk(data: EventBatch | Result) -> Chunk:
    """Awkward arrays by name, with the counters that jagged columns share."""
    events = data.to_awkward()
    chunk = dict(zip(events.fields, ak.unzip(events), strict=True))
    offsets: Mapping[str, Any] = data.to_host().offsets
    return chunk | {f"n_{level}s": ak.Array(np.diff(at).astype(np.int32)) for level, at in offsets.items()}


def write_events(data: EventBatch | Result | Iterable[EventBatch | Result], path: PathLike) -> None:
    """Write a batch, a result or a stream of either to a .root or .parquet file."""
    with open_writer(path) as writer:
        for part in [data] if isinstance(data, EventBatch | Result) else data:
            if isinstance(part, EventBatch):
                part.check(name for name in part.faults if part[name].dtype.kind != "f")  # lost in the cast
            writer.write(as_chunk(part))
        if not writer.types:
            raise OutputError(f"{path}: there is no batch to write")
