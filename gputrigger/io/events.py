"""Event files, as batches."""

import os
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path

from .. import columns as schema
from ..arrays import offsets_of
from ..defaults import BATCH_EVENTS
from ..detector import Detector, as_detector
from ..errors import SettingsError
from ..events import EventBatch, concatenate
from ..settings import PathLike
from .jagged import gather_columns
from .mapping import ColumnMap, Columns, read_mapping
from .plausibility import check_conventions
from .sources import Chunk, Source, open_source

SAMPLE_EVENTS = 1000  # a file's conventions are judged on this many


class EventFile:
    """An open file. `available` holds the event columns that it can give."""

    def __init__(self, source: Source, mapping: dict[str, str], detector: Detector) -> None:
        self.source, self.path, self.detector = source, source.path, detector
        self.map = ColumnMap(source.names, mapping, source.path)
        self.available = self.map.available
        schema.require(schema.REQUIRED, self.available, self.path, "the trigger")
        for name in mapping:
            self.map.sources(name)

    def read(
        self, names: Collection[str], step: int, extra: Sequence[str] = (), pool: Executor | None = None
    ) -> Iterator[tuple[EventBatch, Chunk]]:
        """Batches of these columns, not checked for wrong values yet, each with the `extra` branches as stored."""
        branches = dict.fromkeys([*(branch for name in names for branch in self.map.sources(name).values()), *extra])
        first, judged = 0, False
        for chunk in self.source.chunks(list(branches), max(step, SAMPLE_EVENTS), pool):
            columns, counts = gather_columns(self.map.apply(chunk, names, first), self.path, first)
            offsets = offsets_of(counts["track"]), offsets_of(counts["hit"])
            batch = EventBatch(columns, *offsets, source=self.path, first_entry=first, strict=False)
            judged = judged or check_conventions(batch[:SAMPLE_EVENTS], self.detector)
            first += len(batch)
            yield batch, {name: chunk[name] for name in extra}


@contextmanager
def open_events(
    path: PathLike, tree: str | None = None, columns: Columns = None, detector: Detector | PathLike | None = None
) -> Iterator[EventFile]:
    mapping = read_mapping(columns)

    def suits(branches: Collection[str]) -> bool:
        read = {
            word.lower()
            for expression in ColumnMap(branches, mapping, "").expressions.values()
            for word in expression.names
        }
        return (set(schema.REQUIRED) - set(mapping)) | read <= {branch.lower() for branch in branches}

    description, text = as_detector(detector), ".csv" in Path(path).name.lower()[-8:]
    with open_source(os.fspath(path), tree, suits, text) as source:
        if text:
            from .csv_files import CsvSource
            from .idao import IdaoSource

            source = IdaoSource(source, description.geometry) if isinstance(source, CsvSource) else source
        yield EventFile(source, mapping, description)


def check_batch_events(batch_events: int) -> None:
    if batch_events < 1:
        raise SettingsError(f"a batch needs at least one event, not {batch_events}")


def split(batch: EventBatch, size: int) -> Iterator[tuple[slice, EventBatch]]:
    """Ranges of at most `size` events; at least one."""
    for start in range(0, max(len(batch), 1), size):
        yield slice(start, start + size), batch[start : start + size]


def iterate_events(
    path: PathLike,
    batch_events: int = BATCH_EVENTS,
    *,
    tree: str | None = None,
    columns: Columns = None,
    extra: Collection[str] = (),
    detector: Detector | PathLike | None = None,
    strict: bool = True,
) -> Iterator[EventBatch]:
    """Stream a ROOT (TTree or RNTuple) or Parquet file, from a path or URL.

    tree: its name, where several trees have the event columns.
    columns: a TOML file or dictionary that maps event columns to expressions over the file's branches.
    extra: further branches to read, for a menu to cut on.
    strict: raise for a wrong value in a required column, in place of leaving that to the trigger.
    """
    check_batch_events(batch_events)
    with open_events(path, tree, columns, detector) as file:
        schema.require(extra, file.available, file.path, "the call")
        names = [
            name for name in dict.fromkeys([*schema.KNOWN, *file.map.expressions, *extra]) if name in file.available
        ]
        for batch, _ in file.read(names, batch_events):
            if strict:
                batch.check(schema.REQUIRED)
            yield from (part for _, part in split(batch, batch_events))


def read_events(
    path: PathLike,
    *,
    tree: str | None = None,
    columns: Columns = None,
    extra: Collection[str] = (),
    detector: Detector | PathLike | None = None,
    strict: bool = True,
) -> EventBatch:
    """A whole file as one batch; the options are those of `iterate_events`."""
    batches = iterate_events(
        path, 20 * BATCH_EVENTS, tree=tree, columns=columns, extra=extra, detector=detector, strict=strict
    )
    return concatenate(list(batches))
