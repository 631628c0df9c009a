"""What a trigger returns for a batch."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from .arrays import Array, namespace, to_host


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

    def _arrays(self) -> dict[tuple[str, str], Array]:
        groups = {
            "offsets": self.offsets,
            "columns": self.columns,
            "muons": self.muons,
            "index": {"": self.muon_tracks},
        }
        return {(group, name): array for group, arrays in groups.items() for name, array in arrays.items()}

    def _with(self, arrays: Mapping[tuple[str, str], Array]) -> Self:
        offsets, columns, muons = (
            {name: array for (own, name), array in arrays.items() if own == group}
            for group in ("offsets", "columns", "muons")
        )
        return replace(self, offsets=offsets, columns=columns, muons=muons, muon_tracks=arrays["index", ""])

    def to_host(self) -> Self:
        return self._with({key: to_host(array) for key, array in self._arrays().items()})


class Memory(NamedTuple):
    """Where results are joined."""

    empty: Callable[[int, Any], Array]
    copy: Callable[[Array, Array], None]  # to its first argument; it may return before it is done
    wait: Callable[[], None]


def _beside(array: Array) -> Memory:
    return Memory(namespace(array).empty, namespace(array).copyto, lambda: None)


class _Growing:
    """An array that parts are appended to."""

    def __init__(self, dtype: Any, memory: Memory) -> None:
        self.array, self.size, self.memory = memory.empty(0, dtype), 0, memory

    def append(self, values: Array, parts_left: int) -> None:
        stop = self.size + len(values)
        if stop > len(self.array):
            # A tenth more than this part suggests, and at least a quarter more than before.
            room = max(stop + len(values) * parts_left * 11 // 10, len(self.array) * 5 // 4)
            self.array, before = self.memory.empty(room, values.dtype), self.array
            if self.size:
                self.memory.wait()
                self.array[: self.size] = before[: self.size]
        self.memory.copy(self.array[self.size : stop], values)
        self.size = stop


def concatenate(parts: Iterable[Result], count: int, memory: Memory | None = None) -> Result:
    """Join the results of `count` consecutive batches. Each is dropped once copied, so the next reuses its memory."""
    joined: dict[tuple[str, str], _Growing] = {}
    starts: dict[str, Any] = {}
    for i, part in enumerate(parts):
        if count == 1 and memory is None:
            return part
        memory = memory or _beside(part.muon_tracks)
        arrays = part._arrays()
        arrays["index", ""] = part.muon_tracks + np.int64(joined["columns", "track_is_muon"].size if i else 0)
        for level, offsets in part.offsets.items():
            arrays["offsets", level] = offsets[1:] + starts[level] if i else offsets
            starts[level] = offsets[-1] + starts.get(level, 0)
        for key, values in arrays.items():
            if key not in joined:
                joined[key] = _Growing(values.dtype, memory)
            joined[key].append(values, count - 1 - i)
    assert memory is not None
    memory.wait()
    return part._with({key: growing.array[: growing.size] for key, growing in joined.items()})
