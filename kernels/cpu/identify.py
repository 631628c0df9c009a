"""The muon identification on the CPU: 16 tracks at a time against one hit.

M3 to M5 are searched for every track, and the crowded M2 only for those that could still pass.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import float32

from .. import layout
from ..jit import cpu_helper, cpu_kernel, formula
from ..layout import REGIONS, STATIONS, Array, Constants, DllTables, Flags, Hits, Identified, MuonTables, Real, Tracks
from ..physics.flags import is_muon, is_muon_loose, needs_m2
from ..physics.generic import pick
from ..physics.muon import describe_muon
from ..physics.windows import at_pivot, inside, match_distance, residual, window
from .lanes import LANES, bits, load, pointers, splat, store
from .workspace import scratch

# Rows of a group of 16 tracks; the matched hits take one row per station. Indices are exact in float32.
P, X, Y, TX, TY, INDEX, MATCHED = range(7)
ROWS = MATCHED + STATIONS
FAR, NONE, ZERO = float32(np.inf), float32(-1), float32(0)


class Work(NamedTuple):
    fast: Array  # groups of the tracks above the lowest momentum
    candidates: Array  # groups of those that need M2
    windows: Array  # of one group and station, by region and axis
    order: Array  # the event's hits by station, `max_hits` apart
    max_hits: int
    counts: Array  # hits per station
    muons: Array  # track of each muon of the event
    matched: Array  # its four hits


@formula
def _place(slot: int) -> int:
    """Where a track's first row is, among the groups."""
    return (slot // LANES) * (ROWS * LANES) + slot % LANES


@formula
def _row(groups: Array, group: int, row: int) -> Real:
    return load(groups, (group * ROWS + row) * LANES)


@formula
def _close(groups: Array, count: int) -> int:
    """Give the last group's spare lanes no momentum, and return the number of groups."""
    for slot in range(count, count + LANES):
        groups[_place(slot) + P * LANES] = ZERO
    return (count + LANES - 1) // LANES


@cpu_helper
def _sort_hits(hits: Hits, first: int, last: int, work: Work) -> None:
    for station in range(STATIONS):
        work.counts[station] = 0
    for hit in range(first, last):
        station = hits.station[hit] & 3
        count = work.counts[station]
        work.order[station * work.max_hits + count] = hit - first
        work.counts[station] = count + 1


@cpu_helper
def _select_tracks(tracks: Tracks, first: int, last: int, lowest: Real, groups: Array) -> int:
    count = 0
    for track in range(first, last):
        at, z, tx, ty = _place(count), tracks.z[track], tracks.tx[track], tracks.ty[track]
        groups[at + P * LANES] = tracks.p[track]
        groups[at + X * LANES] = at_pivot(tracks.x[track], tx, z)
        groups[at + Y * LANES] = at_pivot(tracks.y[track], ty, z)
        groups[at + TX * LANES] = tx
        groups[at + TY * LANES] = ty
        groups[at + INDEX * LANES] = track - first
        count += tracks.p[track] >= lowest
    return _close(groups, count)


@formula
def _search(hits: Hits, first: int, table: Array, work: Work, groups: Array, group: int, station: int) -> None:
    """Find the matched hit of 16 tracks in one station."""
    p = _row(groups, group, P)
    for region in range(REGIONS):
        for axis in range(2):
            store(work.windows, (2 * region + axis) * LANES, window(table, REGIONS * station + region, axis, p))
    x, y = _row(groups, group, X), _row(groups, group, Y)
    tx, ty = _row(groups, group, TX), _row(groups, group, TY)
    least, best = splat(FAR), splat(NONE)
    for i in range(work.counts[station]):
        index = work.order[station * work.max_hits + i]
        hit = first + index
        at = 2 * LANES * (hits.region[hit] & 3)
        off_x, off_y = residual(hits.x[hit], hits.z[hit], x, tx), residual(hits.y[hit], hits.z[hit], y, ty)
        window_x, window_y = load(work.windows, at), load(work.windows, at + LANES)
        near = inside(off_x, off_y, window_x, window_y, hits.dx[hit], hits.dy[hit])
        distance = pick(near, match_distance(off_x, off_y), FAR)
        best = pick(least > distance, float32(index), best)
        least = pick(distance < least, distance, least)
    store(groups, (group * ROWS + MATCHED + station) * LANES, best)


@formula
def _found(groups: Array, group: int, station: int) -> Real:
    return _row(groups, group, MATCHED + station) >= ZERO


@cpu_helper
def _search_m3_to_m5(hits: Hits, first: int, constants: Constants, work: Work, n_groups: int) -> int:
    fast, count = work.fast, 0
    for group in range(n_groups):
        for station in range(1, STATIONS):
            _search(hits, first, constants.windows, work, fast, group, station)
        m3, m4, m5 = _found(fast, group, 1), _found(fast, group, 2), _found(fast, group, 3)
        lanes = bits(needs_m2(constants.thresholds, _row(fast, group, P), m3, m4, m5))
        while lanes:
            source, target = group * ROWS * LANES + trailing_zeros(lanes), _place(count)
            for row in range(ROWS):
                work.candidates[target + row * LANES] = fast[source + row * LANES]
            count += 1
            lanes &= lanes - 1
    return _close(work.candidates, count)


@cpu_helper
def _search_m2(
    hits: Hits, first: int, constants: Constants, work: Work, n_groups: int, first_track: int, flags: Flags
) -> int:
    groups, count = work.candidates, 0
    for group in range(n_groups):
        _search(hits, first, constants.windows, work, groups, group, 0)
        p, m2, m3 = _row(groups, group, P), _found(groups, group, 0), _found(groups, group, 1)
        m4, m5 = _found(groups, group, 2), _found(groups, group, 3)
        tight = bits(is_muon(constants.thresholds, p, m2, m3, m4, m5))
        lanes = bits(is_muon_loose(constants.thresholds, p, m2, m3, m4, m5))
        while lanes:
            lane = trailing_zeros(lanes)
            at, passed = group * ROWS * LANES + lane, (tight >> lane) & 1
            track = first_track + int(groups[at + INDEX * LANES])
            flags.is_muon_loose[track] = True
            flags.is_muon[track] = passed
            work.muons[count] = track
            for station in range(STATIONS):
                work.matched[STATIONS * count + station] = groups[at + (MATCHED + station) * LANES]
            count += passed
            lanes &= lanes - 1
    return count


@cpu_kernel
def _identify(
    all_tracks: Tracks,
    all_hits: Hits,
    all_constants: Constants,
    all_dll: DllTables,
    all_work: Work,
    all_flags: Flags,
    offsets: Array,
    tables: MuonTables,
) -> None:
    tracks, hits, constants = pointers(all_tracks), pointers(all_hits), pointers(all_constants)
    dll, work, flags, out = pointers(all_dll), pointers(all_work), pointers(all_flags), pointers(tables)
    for event in range(len(offsets) - 1):
        first_track, first_hit = tracks.offsets[event], hits.offsets[event]
        _sort_hits(hits, first_hit, hits.offsets[event + 1], work)
        lowest = constants.thresholds.lowest
        n_groups = _select_tracks(tracks, first_track, tracks.offsets[event + 1], lowest, work.fast)
        n_groups = _search_m3_to_m5(hits, first_hit, constants, work, n_groups)
        count = _search_m2(hits, first_hit, constants, work, n_groups, first_track, flags)
        for slot in range(count):
            track, row = work.muons[slot], offsets[event] + slot
            describe_muon(tracks, hits, constants, dll, event, track, work.matched, (0, count, slot), out, row)
        offsets[event + 1] = offsets[event] + count


def identify(tracks: Tracks, hits: Hits, constants: Constants, dll: DllTables, feature_set: int) -> Identified:
    """Flag every track, and describe those that pass IsMuon."""
    n_tracks, n_reals = len(tracks.p), layout.FEATURES + layout.FEATURE_COUNTS[feature_set]
    slots = int(np.diff(tracks.offsets).max(initial=0)) + 2 * LANES
    max_hits = int(np.diff(hits.offsets).max(initial=0))
    work = Work(
        fast=scratch("fast", ROWS * slots, float32),
        candidates=scratch("candidates", ROWS * slots, float32),
        windows=scratch("windows", 2 * REGIONS * LANES, float32),
        order=scratch("order", STATIONS * max_hits, np.int32),
        max_hits=max_hits,
        counts=scratch("counts", STATIONS, np.int64),
        muons=scratch("muons", slots, np.int64),
        matched=scratch("matched", STATIONS * slots, np.int32),
    )
    stride = n_tracks | LANES  # never a multiple of the page size, at which the rows would evict each other
    integers = scratch("integers", layout.INTEGER_ROWS * stride, np.int32)[: layout.INTEGER_ROWS * stride]
    reals = scratch("reals", n_reals * stride, float32)[: n_reals * stride]
    flags = Flags(np.zeros(n_tracks, np.uint8), np.zeros(n_tracks, np.uint8))
    offsets = np.zeros(len(tracks.offsets), np.int64)
    _identify(tracks, hits, constants, dll, work, flags, offsets, MuonTables(integers, reals, stride, feature_set))
    filled = (table.reshape(-1, stride)[:, : offsets[-1]].copy() for table in (integers, reals))
    return Identified(flags, offsets, *filled)
