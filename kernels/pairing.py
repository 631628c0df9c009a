"""Room for the pairs of a batch's muons, on either kind of device."""

from types import ModuleType

from .layout import PAIR_TYPES, Array, Pairs


def empty_pairs(xp: ModuleType, muon_offsets: Array, spare: int = 0) -> Pairs:
    """A kernel may write `spare` elements past the end of each column."""
    counts = muon_offsets[1:] - muon_offsets[:-1]
    offsets = xp.zeros(len(muon_offsets), xp.int64)
    xp.cumsum(counts * (counts - 1) // 2, out=offsets[1:])
    total = int(offsets[-1])
    return Pairs(offsets, *(xp.empty(total + spare, kind)[:total] for kind in PAIR_TYPES))
