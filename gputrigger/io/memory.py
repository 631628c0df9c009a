"""Columns in memory, as a source."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from typing import Any

import awkward as ak
import numpy as np

from ..errors import InputError, blaming
from .sources import Chunk, Source, from_arrow


def as_array(values: Any) -> Any:
    """A NumPy array; but Python objects become an awkward one, with None where they are missing."""
    if isinstance(values, ak.Array):
        return values
    values = np.require(values, requirements="C")
    if values.dtype.kind not in "OT":
        return values.astype(values.dtype.newbyteorder("="), copy=False)
    import pyarrow

    return from_arrow(pyarrow.array(values.astype(object, copy=False), from_pandas=True))


def as_awkward(values: Any) -> Any:
    values = as_array(values)
    if isinstance(values, np.ndarray) and values.dtype.kind == "U" and values.ndim == 1:
        import pyarrow  # awkward encodes each word in Python

        return ak.drop_none(from_arrow(pyarrow.array(values)))
    return ak.Array(values)


class InMemory(Source):
    """A dictionary of columns, a data frame, an Arrow table or a record array."""

    def __init__(self, table: Any) -> None:
        self.path = "the table"
        with blaming(InputError, "a table must be a file, a data frame or a dictionary of columns"):
            if any(getattr(getattr(table, "index", None), "names", ())):  # pandas keeps these columns apart
                table = table.reset_index()
            lists = (getattr(table, name, None) for name in ("column_names", "fields", "columns"))
            keys = table if isinstance(table, Mapping) else next((own for own in lists if own is not None), None)
            self.columns = {str(key): table[key] for key in (table.dtype.names if keys is None else keys)}
            lengths = {len(values) for values in self.columns.values()}
        if len(lengths) != 1:
            raise InputError("a table needs columns, all of one length")
        self.names, self.n_entries = list(self.columns), lengths.pop()

    def _chunks(self, names: Sequence[str], step: int, pool: Executor | None) -> Iterator[Chunk]:
        arrays = {}
        for name in names:
            with blaming(InputError, f"{self.path}: {name} holds values of several kinds"):
                arrays[name] = as_array(self.columns[name])
        for start in range(0, max(self.n_entries, 1), step):
            yield {name: values[start : start + step] for name, values in arrays.items()}
