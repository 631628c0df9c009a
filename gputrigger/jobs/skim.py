"""Accepted events, with every branch of their file beside the trigger's outputs."""

from typing import Any

import awkward as ak
import numpy as np

from ..columns import level_of
from ..events import EventBatch
from ..io.events import EventFile
from ..io.sources import Chunk
from ..io.writers import OWN_COUNTER, as_chunk
from ..result import Result


class Skim:
    """For one input. `branches` are those to copy: all but counters and the outputs of an earlier run."""

    def __init__(self, file: EventFile) -> None:
        stale = (file.source.record() or {}).get("outputs", [])
        self.branches = [name for name in file.source.names if name not in stale and not name.startswith(OWN_COUNTER)]
        self.mapped = set(file.map.expressions)
        self.counters: set[str] | None = None

    def columns(self, result: Result, batch: EventBatch, stored: Chunk, accepted: Any) -> Chunk:
        own = as_chunk(batch)
        if self.counters is None:
            counted = (name for name in ("n_tracks", "n_hits") if name in stored)
            self.counters = {name for name in counted if ak.array_equal(stored[name], own[name], dtype_exact=False)}
        columns = own | as_chunk(result)
        for name, array in stored.items():
            if name in batch and name not in self.mapped:
                if batch[name].dtype == np.float32 and "float64" in array.typestr:  # keep all its digits
                    columns[name] = array
            elif name not in self.counters:
                kept = name
                while kept in columns or (kept != name and kept in stored):
                    kept = f"input_{kept}"
                columns[kept] = array
                if level_of(kept) != "event" and array.ndim > 1:  # nothing has checked that it has the level's lengths
                    columns[OWN_COUNTER + kept] = ak.values_astype(ak.num(array), np.int32)
        return {name: array[accepted] for name, array in columns.items()}
