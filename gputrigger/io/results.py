"""Reading back what `run` wrote."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..arrays import offsets_of
from ..errors import InputError
from ..result import Result
from .jagged import flatten_column, gather_columns
from .sources import TREE, Source, open_source

OUTPUT_VERSION = 1
_STEP = 10_000


def _record(source: Source) -> dict[str, Any]:
    record = source.record()
    if record is None:
        raise InputError(f"{source.path}: is not an output of `gputrigger run`")
    if record.get("format_version") != OUTPUT_VERSION:
        raise InputError(f"{source.path}: its format version {record.get('format_version')} needs a newer gputrigger")
    return record


def read_record(path: str) -> dict[str, Any]:
    """The version, detector, menu, model and inputs that made an output, and its counts."""
    with open_source(path, suits=lambda names: "track_is_muon" in names) as source:
        return _record(source)


def iterate_results(path: str, wanted: Callable[[str], bool]) -> Iterator[Result]:
    """Stream the columns of an output for whose names `wanted` is true."""
    with open_source(path, TREE) as source:
        first = 0
        for chunk in source.chunks([name for name in source.names if name == "track_is_muon" or wanted(name)], _STEP):
            columns, counts = gather_columns(
                {name: flatten_column(name, chunk[name], path, first) for name in chunk}, path, first
            )
            offsets = {level: offsets_of(own) for level, own in counts.items() if level != "hit"}
            yield Result(offsets, columns, {}, np.flatnonzero(columns["track_is_muon"]))
            first += len(counts["track"])
