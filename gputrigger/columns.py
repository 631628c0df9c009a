"""The event columns: their types inside a batch, and the values that they can hold."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from .arrays import Array, namespace
from .errors import InputError, suggestion

MAX_TRACKS, MAX_HITS = 10_000, 100_000  # per event
_LARGEST = float(np.finfo(np.float32).max)


class Rule(NamedTuple):
    dtype: type[np.generic] | None  # None keeps the input's type
    low: float
    high: float
    wanted: str


_FINITE = Rule(np.float32, -_LARGEST, _LARGEST, "finite")
_POSITIVE = Rule(np.float32, float(np.finfo(np.float32).tiny), _LARGEST, "positive and finite")
_ANY_NUMBER = Rule(None, -_LARGEST, _LARGEST, "finite")


def _whole(dtype: type[np.generic], low: int, high: int) -> Rule:
    return Rule(dtype, low, high, f"a whole number in {low}..{high}")


REQUIRED = {
    "track_p": _POSITIVE,
    "track_pt": Rule(np.float32, 0, _LARGEST, "finite and not negative"),
    **dict.fromkeys(["track_x", "track_y", "track_z", "track_tx", "track_ty"], _FINITE),
    **dict.fromkeys(["hit_x", "hit_y", "hit_z"], _FINITE),
    **dict.fromkeys(["hit_dx", "hit_dy"], _POSITIVE),
    **dict.fromkeys(["hit_station", "hit_region"], _whole(np.int8, 0, 3)),
}
TIMING = {
    "hit_uncrossed": _whole(np.int8, 0, 1),
    "hit_time": _whole(np.int8, 0, 15),
    "hit_dt": _whole(np.int8, -127, 127),
}
IDENTIFIERS = {"run": _whole(np.uint32, 0, 2**32 - 1), "event": _whole(np.uint64, 0, 2**64 - 1)}
ORIGIN = {
    **dict.fromkeys(["track_phi", "track_x0", "track_y0", "track_z0"], _FINITE),
    "track_charge": _whole(np.int8, -1, 1),
}
TRUTH = {"track_pid": _whole(np.int32, -(2**31), 2**31 - 1), "track_signal": _whole(np.bool_, 0, 1)}
KNOWN = {
    **IDENTIFIERS,
    "event_weight": _FINITE._replace(dtype=np.float64),
    **REQUIRED,
    **TIMING,
    **ORIGIN,
    **dict.fromkeys(["track_ip", "track_ip_chi2", "track_fit_chi2_ndof"], _FINITE),
    **TRUTH,
    "track_label": _whole(np.int8, -1, 1),
    "track_probe": TRUTH["track_pid"],
    **dict.fromkeys(["track_weight", "track_parent_mass"], _FINITE),
}


def level_of(name: str) -> str:
    """'track', 'hit' or 'pair' for a jagged column, else 'event'."""
    prefix, separator, _ = name.partition("_")
    return prefix if separator and prefix in ("track", "hit", "pair") else "event"


def rule_of(name: str) -> Rule:
    return KNOWN.get(name, _ANY_NUMBER)


def require(names: Iterable[str], available: Collection[str], source: str, purpose: str) -> None:
    if missing := [name for name in names if name not in available]:
        hint = suggestion(missing[0], set(available) - set(KNOWN))
        raise InputError(f"{source}: missing column {', '.join(missing)}, which {purpose} needs.{hint}")


def wrong_values(values: Array, rule: Rule) -> Array | None:
    """A mask of the values that break the rule, or None where there is none."""
    if not len(values):
        return None
    xp = namespace(values)
    must_round = values.dtype.kind == "f" and rule.dtype not in (None, np.float32, np.float64)
    # A NaN fails both comparisons, and two reductions are far cheaper than a mask.
    in_range = rule.low <= values.min().item() and values.max().item() <= rule.high
    if in_range and not (must_round and (xp.floor(values) != values).any()):
        return None
    exact = values.astype(np.float64)
    good = (exact >= float(rule.low)) & (exact <= float(rule.high))
    return ~(good & (xp.floor(exact) == exact)) if must_round else ~good
