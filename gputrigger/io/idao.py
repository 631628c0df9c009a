"""The CSV layout of the IDAO 2019 muon sample, as events with one track each."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from functools import cached_property
from typing import Any

import awkward as ak
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..detector import Geometry
from ..errors import InputError, blaming
from .csv_cells import typed
from .csv_files import CsvSource
from .sources import Chunk, Source

_HITS = {"X": "x", "Y": "y", "Z": "z", "DX": "dx", "DY": "dy", "S": "station", "T": "time", "DT": "dt"}
_ENDS = [f"Lextra_{axis}[{station}]" for axis in "XY" for station in (0, 3)]
_NEEDED = ["P", "PT", *_ENDS, *(f"FOI_hits_{name}" for name in _HITS)]
_OPTIONAL = {"label": "track_label", "sWeight": "track_weight", "kinWeight": "event_weight"}
_MADE = ["track_p", "track_pt", "track_x", "track_y", "track_z", "track_tx", "track_ty", "hit_region", "hit_uncrossed"]


def locate(
    geometry: Geometry, station: np.ndarray, position: np.ndarray, half_size: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each hit's region, and whether it is uncrossed, from its (2, hits) position and size."""
    edges, pads, strips = (
        np.array(table, np.float32)[:, station]
        for table in (
            (geometry.edge_x, geometry.edge_y),
            (geometry.pad_dx, geometry.pad_dy),
            (geometry.strip_width, geometry.strip_height),
        )
    )
    reach, size = (abs(position)[..., None] / edges).max(axis=0), half_size[..., None] / pads
    # Real hits stray over the regions' edges, but a pad or strip has its region's size along one axis at least.
    misfit = np.maximum(np.maximum(reach - 1, 0.5 - reach), 0) + 0.1 * (abs(size - 1) > 0.06).all(axis=0)
    region, hits = misfit.argmin(axis=1), np.arange(len(station))
    return region, (size[:, hits, region] > 1.5).any(axis=0) | (strips[:, hits, region] == 1).all(axis=0)


def _lists(cells: Any) -> Any:
    """From '[1.5 2.  3.]'."""
    words = pc.ascii_split_whitespace(pc.utf8_trim(pc.replace_substring(cells, ",", " "), "[] \r\n"))
    filled = pc.not_equal(pc.list_flatten(words), "")
    counts = np.bincount(pc.list_parent_indices(words).filter(filled), minlength=len(cells))
    return ak.unflatten(pc.list_flatten(words).filter(filled).cast(pa.float64()).to_numpy(), counts)


class IdaoSource(Source):
    def __init__(self, table: CsvSource, geometry: Geometry) -> None:
        self.path, self.table, self.geometry = table.path, table, geometry
        if missing := [name for name in _NEEDED if name not in table.names]:
            raise InputError(f"{self.path}: events in CSV must have the IDAO 2019 layout, but there is no {missing[0]}")
        self.optional = {name: column for name, column in _OPTIONAL.items() if name in table.names}
        if "sWeight" not in self.optional and "weight" in table.names:
            raise InputError(f"{self.path}: has the product `weight`, but not its factors sWeight and kinWeight")
        self.names = [*_MADE, *(f"hit_{name}" for name in _HITS.values()), *self.optional.values()]

    @cached_property
    def n_entries(self) -> int:  # type: ignore[override]
        with blaming(InputError, f"{self.path}: cannot be read"):
            return sum(map(len, self.table.batches(["P"])))

    def _events(self, cells: Any) -> Chunk:
        flat, chunk = {}, {}
        for name in cells.column_names:
            with blaming(InputError, f"{self.path}: {name}"):
                if name.startswith("FOI_hits_"):
                    chunk[f"hit_{_HITS[name.removeprefix('FOI_hits_')]}"] = _lists(cells[name])
                else:
                    flat[name] = typed(cells[name], self.table.layout.decimal_comma).cast(pa.float64()).to_numpy()
        counts = ak.num(chunk["hit_x"])
        if not all(ak.all(ak.num(values) == counts) for values in chunk.values()):
            raise InputError(f"{self.path}: the FOI_hits arrays of a row differ in length")
        hits = {name: ak.to_numpy(ak.flatten(values)) for name, values in chunk.items()}
        position, size = (np.array([hits[f"hit_{prefix}{axis}"] for axis in "xy"]) for prefix in ("", "d"))
        region, uncrossed = locate(
            self.geometry, np.nan_to_num(hits["hit_station"]).clip(0, 3).astype(int), position, size
        )
        signed = np.where(hits["hit_dt"] >= 2**31, hits["hit_dt"] - 2**32, hits["hit_dt"])  # if stored without a sign
        made = {"hit_region": region, "hit_uncrossed": uncrossed, "hit_dt": signed}
        chunk |= {name: ak.unflatten(values, counts) for name, values in made.items()}

        z, *_, last_z = self.geometry.station_z
        track = {"track_p": flat["P"], "track_pt": flat["PT"], "track_z": np.full(len(cells), z)}
        for axis in "xy":
            first, last = (flat[f"Lextra_{axis.upper()}[{station}]"] for station in (0, 3))
            track |= {f"track_{axis}": first, f"track_t{axis}": (last - first) / (last_z - z)}
        track |= {column: flat[name] for name, column in self.optional.items()}
        return chunk | {name: ak.Array(v) if name == "event_weight" else ak.singletons(v) for name, v in track.items()}

    def _chunks(self, names: Sequence[str], step: int, pool: Executor | None) -> Iterator[Chunk]:
        for cells in self.table.batches([*_NEEDED, *self.optional]):
            events = self._events(cells)
            for start in range(0, max(len(cells), 1), step):
                yield {name: events[name][start : start + step] for name in names}
