"""What a trigger returns for a batch."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from .arrays import Array, join_offsets, namespace, to_host


def _filler(name: str, dtype: np.dtype[Any]) -> float:
    return np.nan if dtype.kind == "f" else -1 if name.startswith("track_hit_") else 0


@dataclass(eq=False, repr=False)
class Result(Mapping[str, Array]):
    """Flat output columns by name, on the device that held the events.

    `track_*` columns have a value for every track and `pair_*` columns one for every two muons of an event,
    with `offsets["track"]` and `offsets["pair"]`; the others have one per event. Quantities that only
    muons have are stored for the muons alone, in `muons`, and spread over all tracks each time they are read.
    """

    offsets: dict[str, Array]
    columns: dict[str, Array]
    muons: dict[str, Array]
    muon_tracks: Array  # where each muon is in the track columns
    left_out: dict[str, str] = field(default_factory=dict)  # outputs that were not made, and why

    def __getitem__(self, name: str) -> Array:
        if name in self.columns:
            return self.columns[name]
        if name not in self.muons:
            raise KeyError(f"{name} is left out: {self.left_out[name]}" if name in self.left_out else name)
        values = self.muons[name]
        spread = namespace(values).full(len(self["track_is_muon"]), _filler(name, values.dtype), values.dtype)
        spread[self.muon_tracks] = values
        return spread

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns | self.muons)

    def __len__(self) -> int:
        return len(self.columns) + len(self.muons)

    def __contains__(self, name: object) -> bool:
        return name in self.columns or name in self.muons

    def __repr__(self) -> str:
        return f"<Result of {self.n_events} events with {len(self.muon_tracks)} muons: {', '.join(self)}>"

    @property
    def n_events(self) -> int:
        return len(self.offsets["track"]) - 1

    def to_awkward(self) -> Any:
        """One record per event with jagged track and pair fields, in host memory."""
        from .io.jagged import nest

        return nest(self, self.offsets)

    def moved(self, copy: Callable[[dict[Any, Array]], Mapping[Any, Array]]) -> Self:
        """The result in the arrays that `copy` makes of a dictionary of them all."""
        groups = {
            "offsets": self.offsets,
            "columns": self.columns,
            "muons": self.muons,
            "": {"": self.muon_tracks},
        }
        copies = copy(
            {(group, name): array for group, arrays in groups.items() for name, array in arrays.items()}
        )
        offsets, columns, muons, last = (
            {name: copies[group, name] for name in groups[group]} for group in groups
        )
        return replace(self, offsets=offsets, columns=columns, muons=muons, muon_tracks=last[""])

    def to_host(self) -> Self:
        return self.moved(lambda arrays: {key: to_host(array) for key, array in arrays.items()})


def concatenate(parts: Sequence[Result], mapper: Callable[..., Iterator[Array]] = map) -> Result:
    """Join the results of consecutive batches; a thread pool's `map` joins several columns at once."""
    if len(parts) == 1:
        return parts[0]
    first, xp = parts[0], namespace(parts[0].muon_tracks)
    lists = [[part.columns[name] for part in parts] for name in first.columns]
    lists += [[part.muons[name] for part in parts] for name in first.muons]
    joined = mapper(xp.concatenate, lists)
    starts = np.cumsum([0, *(len(part["track_is_muon"]) for part in parts)])
    return Result(
        muon_tracks=xp.concatenate(
            [part.muon_tracks + start for part, start in zip(parts, starts, strict=False)]
        ),
        offsets={level: join_offsets([part.offsets[level] for part in parts]) for level in first.offsets},
        columns={name: next(joined) for name in first.columns},
        muons={name: next(joined) for name in first.muons},
        left_out=first.left_out,
    )
