"""The hit search on the GPU: one warp per event, a hit per thread, and 32 tracks at a time in shared memory.

M3 to M5 are searched for every track, and the crowded M2 only for those that could still pass.
"""

from typing import NamedTuple

from numpy import float32, int32, int64, uint32, uint64

from ..layout import REGIONS, STATIONS, Array, Constants, Flags, Hits, Integer, Real, Tracks
from ..physics.flags import is_muon, is_muon_loose, needs_m2
from ..physics.windows import at_pivot, inside, match_distance, residual, window
from .runtime import WARP, ballot, cuda, device_function

# A track in shared memory: x, y, tx, ty, then the windows of three stations.
WINDOWS = 4
TRACK_WORDS = WINDOWS + 2 * REGIONS * (STATIONS - 1)
TILE_WORDS, TILE_KEYS = WARP * TRACK_WORDS, WARP * (STATIONS - 1)
UNROLLED = 4
NO_HIT = uint64(2**64 - 1)


class Lists(NamedTuple):
    """An event's entries start where its hits or its tracks do."""

    order: Array  # its hits, those of M2 first
    tracks: Array  # its candidates and later its muons, in input order
    matched: Array  # four hits for each of those


@device_function
def _rank(flag: bool) -> tuple[Integer, Integer]:
    """How many lower threads raise the flag, and how many do in all."""
    votes = ballot(flag)
    lower = uint32((1 << cuda.threadIdx.x) - 1)
    return int32(cuda.popc(uint32(votes & lower))), int32(cuda.popc(votes))


@device_function
def _list_hits(hits: Hits, first: Integer, count: Integer, order: Array) -> Integer:
    in_m2 = int32(0)
    for start in range(int32(0), count, int32(WARP)):
        i = int32(start + cuda.threadIdx.x)
        front = i < count and (hits.station[first + i] & 3) == 0
        rank, total = _rank(front)
        if i < count:
            order[first + int32(in_m2 + rank if front else count - 1 - (i - in_m2 - rank))] = i
        in_m2 = int32(in_m2 + total)
    return in_m2


@device_function
def _offsets(tile: Array, at: Integer, x: Real, y: Real, z: Real) -> tuple[Real, Real]:
    return residual(x, z, tile[uint64(at)], tile[uint64(at + 2)]), residual(
        y, z, tile[uint64(at + 1)], tile[uint64(at + 3)]
    )


@device_function
def _test_hit(
    hits: Hits, hit: Integer, index: Integer, first_station: int, count: Integer, tile: Array, keys: Array
) -> None:
    x, y, z, dx, dy = hits.x[hit], hits.y[hit], hits.z[hit], hits.dx[hit], hits.dy[hit]
    station = int32((hits.station[hit] & 3) - first_station)
    cell = int32(WINDOWS + 2 * (REGIONS * station + (hits.region[hit] & 3)))
    near, slot = uint32(0), 0
    while slot < count:  # NVVM compiles a `range` of unknown length to twice the instructions
        group = uint32(0)
        for k in range(UNROLLED):
            at = (slot + k) * TRACK_WORDS
            off_x, off_y = _offsets(tile, at, x, y, z)
            if inside(off_x, off_y, tile[uint64(at + cell)], tile[uint64(at + cell + 1)], dx, dy):
                group = uint32(group | (1 << k))
        near, slot = uint32(near | (group << uint32(slot))), slot + UNROLLED
    # Few hits are near a track, so the loop above has no branch and this one does the rest.
    near = uint32(near & ((1 << int(count)) - 1))
    while near:
        slot = cuda.ffs(near) - 1
        off_x, off_y = _offsets(tile, slot * TRACK_WORDS, x, y, z)
        # A positive float orders as its bits do; the index below them breaks ties.
        key = (uint64(float32(match_distance(off_x, off_y)).view(uint32)) << uint64(32)) | uint64(uint32(index))
        cuda.atomic.min(keys, uint32(station * WARP + slot), key)
        near = uint32(near & uint32(near - uint32(1)))


@device_function
def _search(
    tracks: Tracks,
    track: Integer,
    wanted: bool,
    hits: Hits,
    listed: tuple[Array, Integer, Integer, Integer],
    stations: tuple[int, int],
    table: Array,
    tile: Array,
    keys: Array,
) -> Integer:
    """Match each thread's track, where wanted, in some stations. Return its slot in `keys`."""
    order, first_hit, start, stop = listed
    first_station, n_stations = stations
    slot, count = _rank(wanted)
    if wanted:
        at, p, z = int32(slot * TRACK_WORDS), tracks.p[track], tracks.z[track]
        x, y, tx, ty = tracks.x[track], tracks.y[track], tracks.tx[track], tracks.ty[track]
        tile[uint32(at)], tile[uint32(at + 1)] = at_pivot(x, tx, z), at_pivot(y, ty, z)
        tile[uint32(at + 2)], tile[uint32(at + 3)] = tx, ty
        for cell in range(REGIONS * n_stations):
            window_x = window(table, REGIONS * first_station + cell, 0, p)
            window_y = window(table, REGIONS * first_station + cell, 1, p)
            tile[uint32(at + WINDOWS + 2 * cell)], tile[uint32(at + WINDOWS + 2 * cell + 1)] = (window_x, window_y)
        for station in range(n_stations):
            keys[uint32(station * WARP + slot)] = NO_HIT
    cuda.syncthreads()
    i = int32(start + cuda.threadIdx.x)
    while i < stop:
        index = order[first_hit + i]
        _test_hit(hits, first_hit + index, index, first_station, count, tile, keys)
        i = int32(i + WARP)
    cuda.syncthreads()
    return slot


@device_function
def _best(keys: Array, station: int, slot: Integer, wanted: bool) -> Integer:
    """The index in the key's low half, which is -1 in `NO_HIT`."""
    return uint32(keys[uint32(station * WARP + slot)]).view(int32) if wanted else int32(-1)


@device_function
def _enter(lists: Lists, at: Integer, track: Integer, matched: tuple[Integer, ...]) -> None:
    lists.tracks[at] = track
    for station in range(STATIONS):
        lists.matched[STATIONS * at + station] = matched[station]


def search_events(tracks: Tracks, hits: Hits, constants: Constants, flags: Flags, lists: Lists, counts: Array) -> None:
    """Set the flags of one event, list its muons with their matched hits, and count them."""
    tile = cuda.shared.array(TILE_WORDS, float32)
    keys = cuda.shared.array(TILE_KEYS, uint64)
    event, lane, limits = cuda.blockIdx.x, cuda.threadIdx.x, constants.thresholds
    first, first_hit = tracks.offsets[event], hits.offsets[event]
    n_tracks, n_hits = int32(tracks.offsets[event + 1] - first), int32(hits.offsets[event + 1] - first_hit)
    in_m2 = _list_hits(hits, first_hit, n_hits, lists.order)

    n_candidates, listed = int32(0), (lists.order, first_hit, in_m2, n_hits)
    for start in range(int32(0), n_tracks, int32(WARP)):
        track, p = first + start + lane, float32(0)
        if start + lane < n_tracks:
            p = tracks.p[track]
            flags.is_muon[track] = flags.is_muon_loose[track] = False
        wanted = p >= limits.lowest
        slot = _search(tracks, track, wanted, hits, listed, (1, 3), constants.windows, tile, keys)
        m3, m4, m5 = _best(keys, 0, slot, wanted), _best(keys, 1, slot, wanted), _best(keys, 2, slot, wanted)
        keep = needs_m2(limits, p, m3 >= 0, m4 >= 0, m5 >= 0)
        rank, total = _rank(keep)
        if keep:
            _enter(lists, first + n_candidates + rank, track, (int32(-1), m3, m4, m5))
        n_candidates = int32(n_candidates + total)
        cuda.syncthreads()

    n_muons, listed = int32(0), (lists.order, first_hit, int32(0), in_m2)
    for start in range(int32(0), n_candidates, int32(WARP)):
        wanted, at = start + lane < n_candidates, first + start + lane
        track, p, m3, m4, m5 = first, float32(0), int32(-1), int32(-1), int32(-1)
        if wanted:
            track, at = int64(lists.tracks[at]), STATIONS * at
            p, m3, m4, m5 = (tracks.p[track], lists.matched[at + 1], lists.matched[at + 2], lists.matched[at + 3])
        slot = _search(tracks, track, wanted, hits, listed, (0, 1), constants.windows, tile, keys)
        m2 = _best(keys, 0, slot, wanted)
        keep = is_muon(limits, p, m2 >= 0, m3 >= 0, m4 >= 0, m5 >= 0)
        if is_muon_loose(limits, p, m2 >= 0, m3 >= 0, m4 >= 0, m5 >= 0):
            flags.is_muon[track], flags.is_muon_loose[track] = keep, True
        rank, total = _rank(keep)
        if keep:
            _enter(lists, first + n_muons + rank, track, (m2, m3, m4, m5))
        n_muons = int32(n_muons + total)
        cuda.syncthreads()
    if lane == 0:
        counts[event] = n_muons
