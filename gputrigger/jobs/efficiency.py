"""Efficiency tables: made from a calibration sample, stored as histograms, and applied to another sample."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import uproot

from ..errors import InputError, OutputError, SettingsError, blaming, suggestion
from ..io.atomic import replacing
from ..io.sources import RECORD_KEY
from ..io.tables import ONES, Columns, open_table
from ..settings import PathLike
from ..stats.bins import Edges, checked_edges, flat_index, shape_of
from ..stats.efficiency import ratio_and_variance
from ..version import __version__

FORMAT_VERSION = 1
_HISTOGRAMS = ("efficiency", "passing", "total")


class Binned(NamedTuple):
    values: np.ndarray
    variances: np.ndarray


class Average(NamedTuple):
    """Over the rows in filled bins. The error is that of the table."""

    value: float
    error: float
    rows: int
    outside: int  # rows beyond the edges
    in_empty_bins: int


@dataclass(frozen=True, eq=False)
class EfficiencyTable:
    """The weighted share of rows that pass a cut, in bins. A bin with no weight is NaN."""

    edges: Edges
    efficiency: Binned
    passing: Binned
    total: Binned
    notes: dict[str, Any]

    @classmethod
    def measure(
        cls,
        table: Any,
        cut: str,
        bins: Mapping[str, Sequence[float] | np.ndarray],
        weight: str | None = None,
        tree: str | None = None,
    ) -> Self:
        """`bins` gives the edges of each axis; its keys, `cut` and `weight` are columns or expressions."""
        if not (axes := checked_edges(bins)):
            raise SettingsError("an efficiency table needs bins, as NAME=E0,E1,...")
        size, rows, outside = int(np.prod(shape_of(axes))), 0, 0
        sums = np.zeros((2, size + 1, 2))  # by power of the weight, bin, and failing or passing
        with open_table(table, tree) as opened:
            for columns, _ in opened.chunks([*axes, cut, weight or ONES], finite=[weight or ONES]):
                index, weights = flat_index(axes, columns), columns[weight or ONES].astype(np.float64)
                cell = 2 * index + opened.condition(cut, columns[cut])
                sums += np.reshape([np.bincount(cell, weights**k, 2 * size + 2) for k in (1, 2)], sums.shape)
                rows, outside = rows + len(index), outside + int((index == size).sum())
        if outside == rows > 0:
            ranges = (f"{name} from {np.nanmin(columns[name]):g} to {np.nanmax(columns[name]):g}" for name in axes)
            raise InputError(f"{opened.name}: no row lies inside the bins; its last rows have {', '.join(ranges)}")
        passing, total = (Binned(*part.reshape(2, *shape_of(axes))) for part in (sums[:, :-1, 1], sums[:, :-1].sum(2)))
        notes = {"cut": cut, "weight": weight, "rows": rows, "outside": outside}
        return cls(axes, Binned(*ratio_and_variance(*passing, *total)), passing, total, notes)

    def save(self, path: PathLike) -> None:
        """ROOT's histograms have three axes at most, so a table with more is stored along one."""
        import hist

        if Path(path).suffix.lower() != ".root":
            raise OutputError(f"{path}: an efficiency table's name must end in .root")
        axes: list[Any] = [hist.axis.Variable(edges, label=name, name=name) for name, edges in self.edges.items()]
        if len(axes) > 3:
            axes = [hist.axis.Regular(self.total.values.size, 0, self.total.values.size, name="bin")]
        record = {"efficiency_version": FORMAT_VERSION, "version": __version__, "notes": self.notes}
        with replacing(path) as temporary, temporary.open("r+b") as stream, uproot.recreate(stream) as file:
            for name in _HISTOGRAMS:
                histogram = hist.Hist(*axes, storage=hist.storage.Weight())
                histogram[...] = np.stack(getattr(self, name), axis=-1).reshape(*histogram.shape, 2)
                file[name] = histogram
            file[RECORD_KEY] = json.dumps(record | {"edges": {name: e.tolist() for name, e in self.edges.items()}})

    @classmethod
    def load(cls, path: PathLike) -> Self:
        with blaming(InputError, f"{path}: cannot be read"), uproot.open({os.fspath(path): None}) as file:
            record = json.loads(str(file[RECORD_KEY])) if RECORD_KEY in file else {}
            if "efficiency_version" not in record:
                raise InputError(f"{path}: is no table of `gputrigger efficiency`")
            if record["efficiency_version"] > FORMAT_VERSION:
                raise InputError(f"{path}: needs a newer gputrigger")
            shape = shape_of(edges := checked_edges(record["edges"]))
            stored = (file[name] for name in _HISTOGRAMS)
            # uproot's `variances` would turn an empty bin's NaN into 0.
            parts = [Binned(h.values().reshape(shape), h.variances().reshape(shape)) for h in stored]
            parts[0].variances[np.isnan(parts[0].values)] = np.nan
        return cls(edges, parts[0], parts[1], parts[2], record["notes"])

    def apply(
        self,
        table: Any,
        output: PathLike | None = None,
        weight: str | None = None,
        columns: Mapping[str, str] | None = None,
        tree: str | None = None,
    ) -> Average:
        """The cut's efficiency on another sample, as in equation 4.7 of the thesis.

        output: a copy of the sample with the columns `efficiency` and `efficiency_error`.
        columns: the sample's column or expression for an axis, where it has another name.
        """
        if unknown := [name for name in columns or () if name not in self.edges]:
            raise SettingsError(f"the table has no axis '{unknown[0]}'.{suggestion(unknown[0], self.edges)}")
        sources = {name: name for name in self.edges} | dict(columns or {})
        values, variances = (np.append(part, np.nan) for part in self.efficiency)
        sums = np.zeros((2, len(values)))

        def look_up(read: Columns, first: int = 0) -> Columns:
            index = flat_index(self.edges, {name: read[source] for name, source in sources.items()})
            sums[:] += [np.bincount(index, each, len(values)) for each in (None, read[weight or ONES])]
            return {"efficiency": values[index], "efficiency_error": np.sqrt(variances[index])}

        with open_table(table, tree) as opened:
            wanted, finite = [*sources.values(), weight or ONES], [weight or ONES]
            if output is not None:
                opened.extend(output, wanted, look_up, finite=finite)
            else:
                for read, _ in opened.chunks(wanted, finite=finite):
                    look_up(read)
        filled = ~np.isnan(values)
        counts, shares = sums[0], sums[1, filled] / (sums[1, filled].sum() or np.nan)
        value, variance = (shares @ values[filled], shares**2 @ variances[filled]) if filled.any() else (np.nan, np.nan)
        numbers = counts[filled].sum(), counts[-1], counts[:-1][~filled[:-1]].sum()
        return Average(float(value), float(np.sqrt(variance)), *map(int, numbers))
