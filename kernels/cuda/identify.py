"""The muon identification on the GPU: the search, one read-back of the muon count, then a thread per muon."""

from .. import layout
from ..layout import STATIONS, Array, Constants, DllTables, Flags, Hits, Identified, MuonTables, Tracks
from ..physics.bisect import interval_of
from ..physics.muon import describe_muon
from . import runtime
from .runtime import WARP, cuda, xp
from .search import Lists, search_events

THREADS = 128


def describe_muons(
    tracks: Tracks,
    hits: Hits,
    constants: Constants,
    dll: DllTables,
    lists: Lists,
    offsets: Array,
    n_events: int,
    out: MuonTables,
) -> None:
    row = cuda.grid(1)
    if row < out.stride:
        event = interval_of(offsets, n_events, row)
        first = tracks.offsets[event]
        slot = first + row - offsets[event]
        slots = first, offsets[event + 1] - offsets[event], slot
        describe_muon(tracks, hits, constants, dll, event, lists.tracks[slot], lists.matched, slots, out, row)


def identify(tracks: Tracks, hits: Hits, constants: Constants, dll: DllTables, feature_set: int) -> Identified:
    """Flag every track, and describe those that pass IsMuon."""
    n_events, n_tracks = len(tracks.offsets) - 1, len(tracks.p)
    flags = Flags(xp.empty(n_tracks, xp.uint8), xp.empty(n_tracks, xp.uint8))
    lists = Lists(*(xp.empty(size, xp.int32) for size in (len(hits.x), n_tracks, STATIONS * n_tracks)))
    counts = xp.zeros(n_events + 1, xp.int64)
    runtime.launch(search_events, n_events, WARP, tracks, hits, constants, flags, lists, counts[1:])
    offsets = xp.cumsum(counts)
    n_muons = int(offsets[-1])
    integers = xp.empty((layout.INTEGER_ROWS, n_muons), xp.int32)
    reals = xp.empty((layout.FEATURES + layout.FEATURE_COUNTS[feature_set], n_muons), xp.float32)
    out = MuonTables(integers.ravel(), reals.ravel(), n_muons, feature_set)
    blocks = -(-n_muons // THREADS)
    runtime.launch(describe_muons, blocks, THREADS, tracks, hits, constants, dll, lists, offsets, n_events, out)
    return Identified(flags, offsets, integers, reals)
