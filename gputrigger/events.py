"""A batch of events as flat arrays with offsets."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from . import columns as schema
from .arrays import Array, join_offsets, namespace, offsets_of, on_device, owners_at, read_only, to_host
from .columns import level_of
from .errors import InputError


class Fault(NamedTuple):
    """The events in which one column holds a value that cannot be right, and the first such value of each."""

    events: np.ndarray
    values: np.ndarray


class EventBatch:
    """Events in host or GPU memory.

    `columns` maps names to flat NumPy or CuPy arrays. Those named `track_*` and `hit_*` run through
    all events, and event i has the elements from `offsets[i]` up to `offsets[i + 1]`. Others have one
    value per event. Arrays that already have the kernels' type are used without a copy, and must not
    change afterwards.

    A wrong value in a required column raises `InputError` at once, unless `strict` is false; one in an
    optional column does so when a trigger needs it. `source` and `first_entry` say where the events came
    from, for messages.
    """

    def __init__(
        self,
        columns: Mapping[str, Array],
        track_offsets: Array,
        hit_offsets: Array,
        *,
        source: str = "events",
        first_entry: int = 0,
        strict: bool = True,
    ) -> None:
        self.source, self.first_entry = source, first_entry
        self.columns: dict[str, Array] = dict(columns)
        self.faults: dict[str, Fault] = {}
        schema.require(schema.REQUIRED, self.columns, source, "the trigger")
        self.offsets = {"track": self._offsets("track", track_offsets), "hit": self._offsets("hit", hit_offsets)}
        if len(self.offsets["track"]) != len(self.offsets["hit"]):
            raise InputError(f"{source}: track_offsets and hit_offsets differ in length")
        self.columns = {name: self._converted(name, values) for name, values in columns.items()}
        if strict:
            self.check(schema.REQUIRED)

    @classmethod
    def from_awkward(cls, events: Any, **options: Any) -> Self:
        """From an awkward array of records, or a mapping of jagged and flat arrays; see the class for options."""
        from .io.jagged import flatten_events

        where = options.get("source", "events"), options.get("first_entry", 0)
        columns, counts = flatten_events(events, *where)
        return cls(columns, offsets_of(counts["track"]), offsets_of(counts["hit"]), **options)

    def to_awkward(self) -> Any:
        from .io.jagged import nest

        return nest(self.columns, self.offsets)

    def __len__(self) -> int:
        return len(self.offsets["track"]) - 1

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __repr__(self) -> str:
        return f"<EventBatch of {len(self)} events, {len(self['track_p'])} tracks and {len(self['hit_x'])} hits>"

    def __getitem__(self, key: str | slice) -> Any:
        """A flat column by name, or a range of events without a copy."""
        if isinstance(key, str):
            return self.columns[key]
        start, stop, step = key.indices(len(self))
        if step != 1:
            raise InputError("a slice of events takes no step")
        stop = max(start, stop)
        if stop - start == len(self):
            return self
        spans = {level: slice(int(at[start]), int(at[stop])) for level, at in self.offsets.items()}
        part = self.replaced(
            {name: values[spans.get(level_of(name), slice(start, stop))] for name, values in self.columns.items()},
            {level: read_only(at[start : stop + 1] - spans[level].start) for level, at in self.offsets.items()},
        )
        part.first_entry, part.faults = self.first_entry + start, {}
        for name, fault in self.faults.items():
            if (kept := (fault.events >= start) & (fault.events < stop)).any():
                part.faults[name] = Fault(fault.events[kept] - start, fault.values[kept])
        return part

    @property
    def track_offsets(self) -> Array:
        return self.offsets["track"]

    @property
    def hit_offsets(self) -> Array:
        return self.offsets["hit"]

    @property
    def on_device(self) -> bool:
        return on_device(self["track_p"])

    @property
    def arrays(self) -> dict[str, Array]:
        """Every array of the batch: the columns, and the offsets under 'track' and 'hit'."""
        return self.columns | self.offsets

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays.values())

    def replaced(self, columns: Mapping[str, Array], offsets: Mapping[str, Array] | None = None) -> Self:
        """The same events in other arrays, which are not checked again."""
        other = copy.copy(self)
        other.columns, other.offsets = dict(columns), dict(offsets or self.offsets)
        return other

    def moved(self, arrays: Mapping[str, Array]) -> Self:
        """The same events in copies of `arrays`."""
        held = {name: read_only(array) for name, array in arrays.items()}
        return self.replaced(
            {name: held[name] for name in self.columns}, {level: held[level] for level in self.offsets}
        )

    def to_host(self) -> Self:
        return self.moved({name: to_host(array) for name, array in self.arrays.items()}) if self.on_device else self

    def to_device(self) -> Self:
        """A copy on the GPU. A trigger leaves its result for such a batch there."""
        from .backends import cuda_runtime

        return self if self.on_device else self.moved(cuda_runtime().start_upload(self.arrays)())

    def pinned(self) -> Self:
        """A copy in page-locked host memory, which the GPU reads without the CPU's help."""
        from .backends import cuda_runtime

        copies = {}
        for name, array in self.to_host().arrays.items():
            copies[name] = cuda_runtime().empty_pinned(array.shape, array.dtype)
            copies[name][:] = array
        return self.moved(copies)

    def pieces(self, elements: int) -> list[Self]:
        """Equal parts of at most about `elements` tracks, hits and events together; at least one part."""
        total = len(self["track_p"]) + len(self["hit_x"]) + len(self)
        count = -(-total // elements)
        if count <= 1:
            return [self]
        xp = namespace(self.track_offsets)
        reached = self.track_offsets + self.hit_offsets + xp.arange(len(self) + 1)
        edges = np.unique(to_host(xp.searchsorted(reached, xp.arange(count + 1) * total // count)))
        return [self[start:stop] for start, stop in pairwise(edges)]

    def check(self, names: Iterable[str]) -> None:
        """Raise `InputError` about the first event with a wrong value in any of these columns."""
        if faulty := [name for name in names if name in self.faults]:
            name = min(faulty, key=lambda name: self.faults[name].events[0])
            event, value = (int(self.faults[name].events[0]), self.faults[name].values[0])
            number = f" (event {int(self['event'][event])})" if "event" in self and name != "event" else ""
            raise InputError(
                f"{self.source}: {name} is {value} in entry {self.first_entry + event}{number}, but must be "
                f"{schema.rule_of(name).wanted}. --skip-bad-events marks such events invalid and goes on."
            )

    def valid_events(self, names: Iterable[str]) -> np.ndarray:
        """Which events have no wrong value in any of these columns."""
        valid = np.ones(len(self), bool)
        for name in set(names) & set(self.faults):
            valid[self.faults[name].events] = False
        return valid

    def _array(self, name: str, values: Array) -> Array:
        xp = namespace(self["track_p"])
        array = xp.asarray(values if xp is not np else to_host(values))
        if array.ndim != 1 or array.dtype.kind not in "biuf":
            raise InputError(f"{self.source}: {name} must be a flat array of numbers, not {array.ndim}-d {array.dtype}")
        return array

    def _offsets(self, level: str, values: Array) -> Array:
        offsets = self._array(f"{level}_offsets", values)
        counts = offsets[1:].astype(np.int64) - offsets[:-1].astype(np.int64)
        if not len(offsets) or offsets.dtype.kind not in "iu" or offsets[0] != 0 or (counts < 0).any():
            raise InputError(f"{self.source}: {level}_offsets must be integers that start at 0 and never fall")
        limit = schema.MAX_TRACKS if level == "track" else schema.MAX_HITS
        if len(counts) and counts.max() > limit:
            entry = self.first_entry + int(counts.argmax())
            raise InputError(f"{self.source}: entry {entry} has {int(counts.max()):,} {level}s; the limit is {limit:,}")
        return read_only(offsets.astype(np.int64))

    def _converted(self, name: str, values: Array) -> Array:
        array, rule, offsets = (self._array(name, values), schema.rule_of(name), self.offsets.get(level_of(name)))
        if name in self.offsets or level_of(name) == "pair":
            raise InputError(f"{self.source}: a column cannot be named '{name}'")
        expected = len(self) if offsets is None else int(offsets[-1])
        if len(array) != expected:
            raise InputError(f"{self.source}: {name} has {len(array)} values for {expected} {level_of(name)}s")
        xp = namespace(array)
        wrong, null = schema.wrong_values(array, rule), np.ma.getmask(values)
        if null.any():
            wrong = null if wrong is None else null | wrong
        if wrong is not None:
            at = xp.flatnonzero(wrong)
            events = at if offsets is None else owners_at(offsets, at)
            events, first = np.unique(to_host(events), return_index=True)
            shown = np.where(np.take(null, at), "null", array[at].astype(str)) if null.any() else to_host(array[at])
            self.faults[name] = Fault(events, shown[first])
        dtype = rule.dtype or (np.float32 if array.dtype == np.float16 else array.dtype.newbyteorder("="))
        with np.errstate(all="ignore"):  # wrong values are on record by now
            return read_only(xp.ascontiguousarray(array, dtype))


def concatenate(batches: Sequence[EventBatch]) -> EventBatch:
    """Join batches that have the same columns."""
    first, xp = batches[0], namespace(batches[0]["track_p"])
    if len(batches) == 1:
        return first
    arrays = {name: xp.concatenate([batch[name] for batch in batches]) for name in first.columns}
    joined = first.moved(
        arrays | {level: join_offsets([batch.offsets[level] for batch in batches]) for level in first.offsets}
    )
    joined.faults, starts = {}, np.cumsum([0, *map(len, batches)])
    for name in {name for batch in batches for name in batch.faults}:
        found = [
            (batch.faults[name], start) for batch, start in zip(batches, starts, strict=False) if name in batch.faults
        ]
        events = np.concatenate([fault.events + start for fault, start in found])
        joined.faults[name] = Fault(events, np.concatenate([fault.values.astype(str) for fault, _ in found]))
    return joined
