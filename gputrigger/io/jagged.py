"""Between awkward arrays and flat columns with offsets."""

from collections.abc import Mapping
from typing import Any

import awkward as ak
import numpy as np

from ..arrays import Array, to_host
from ..columns import KNOWN, level_of
from ..errors import InputError

Flat = tuple[Array, Array | None]  # a column's values and, if it is jagged, their count per event


def flatten_column(name: str, array: Any, source: str, first_entry: int) -> Flat:
    """The flat values of one column, and its counts per event if it is jagged. Nulls are masked."""
    array = ak.Array(array)
    layout = array.layout
    if isinstance(layout, ak.contents.ListOffsetArray) and isinstance(layout.content, ak.contents.NumpyArray):
        values, offsets = layout.content.data, layout.offsets.data
        if array.ndim == 2 and values.dtype.kind in "biuf":  # as ROOT files give it, and much the quickest
            return values[offsets[0] : offsets[-1]], np.diff(offsets)
    convert = ak.to_cupy if ak.backend(array) == "cuda" else ak.to_numpy
    counts = None
    if array.ndim == 2:
        if array.layout.is_option and ak.any(absent := ak.is_none(array)):
            raise InputError(f"{source}: {name} is null in entry {first_entry + ak.argmax(absent)}")
        lists = ak.to_packed(ak.drop_none(array, axis=0)).layout.to_ListOffsetArray64(True)
        array, counts = ak.Array(lists.content), np.diff(lists.offsets.data)
    try:
        values = convert(array)
    except (TypeError, ValueError):
        values = None
    if values is None or values.ndim != 1 or values.dtype.kind not in "biuf":
        raise InputError(f"{source}: {name} must hold numbers, or a list of numbers per event")
    if isinstance(values, np.ma.MaskedArray):
        values = values if np.ma.is_masked(values) else values.data
    return values, counts


def same_counts(name: str, counts: Array, other: str, expected: Array, source: str, first_entry: int) -> None:
    if len(counts) != len(expected):
        raise InputError(f"{source}: {name} has {len(counts)} events, but {other} has {len(expected)}")
    if (differs := counts != expected).any():
        at = int(differs.argmax())
        raise InputError(
            f"{source}: columns of unequal length in entry {first_entry + at}: "
            f"{name} has {counts[at]} values, but {other} has {expected[at]}"
        )


def gather_columns(
    flat: Mapping[str, Flat], source: str, first_entry: int
) -> tuple[dict[str, Array], dict[str, Array]]:
    """The values of flattened columns, and the counts of tracks and hits that they must agree on."""
    counts: dict[str, Array] = {}
    leaders: dict[str, str] = {}
    for name, (_, own) in flat.items():
        level = level_of(name)
        if (own is None) != (level == "event"):
            shape = "one number" if level == "event" else "a list of numbers"
            raise InputError(f"{source}: {name} must hold {shape} per event")
        if own is not None:
            same_counts(name, own, leaders.setdefault(level, name), counts.setdefault(level, own), source, first_entry)
    absent = np.zeros(0, np.int64)  # the batch names the missing columns
    return {name: values for name, (values, _) in flat.items()}, {"track": absent, "hit": absent} | counts


def flatten_events(events: Any, source: str, first_entry: int) -> tuple[dict[str, Array], dict[str, Array]]:
    """Flatten every field that can be an event column, and leave out extra ones that cannot."""
    flat = {}
    for name in events if isinstance(events, Mapping) else ak.fields(events):
        try:
            values, counts = flatten_column(name, events[name], source, first_entry)
        except InputError:
            if name in KNOWN:
                raise
            continue
        if name in KNOWN or level_of(name) in (("event",) if counts is None else ("track", "hit")):
            flat[name] = values, counts
    return gather_columns(flat, source, first_entry)


def jagged(values: Array, offsets: Array) -> Any:
    content = ak.contents.NumpyArray(to_host(values))
    return ak.contents.ListOffsetArray(ak.index.Index64(to_host(offsets)), content)


def nest(columns: Mapping[str, Array], offsets: Mapping[str, Array]) -> Any:
    """One record per event, in host memory."""
    offsets = {level: to_host(at) for level, at in offsets.items()}
    contents = [
        jagged(values, offsets[level_of(name)])
        if level_of(name) in offsets
        else ak.contents.NumpyArray(to_host(values))
        for name, values in columns.items()
    ]
    return ak.Array(ak.contents.RecordArray(contents, list(columns), length=len(offsets["track"]) - 1))
