"""Everything that the trigger computes for a track that has passed IsMuon."""

import math
from typing import NamedTuple

from numpy import float32, int32

from .. import layout
from ..jit import formula
from ..layout import STATIONS, Array, Constants, DllTables, Flag, Hits, Integer, MuonTables, Real, Tracks
from .chi2 import ONE, ZERO, axis_chi2, scattering
from .dll import mu_dll
from .features import MISSING, run2_residual, run2_variance, run3_residual
from .windows import at_pivot, residual

# A pad's variance over its squared half-size. Allen takes the half-size for the full one.
PAD_SHARE, ALLEN_PAD_SHARE = float32(4 / 12), float32(1 / 12)


class Match(NamedTuple):
    """A station's matched hit. Without one, the values are such that it adds nothing to any sum."""

    found: Flag
    hit: Integer
    x: Real  # residuals
    y: Real
    z: Real
    dx: Real
    dy: Real


@formula
def _match(tracks: Tracks, hits: Hits, track: Integer, first_hit: Integer, index: Integer) -> Match:
    hit = first_hit + index
    if index < 0:
        return Match(False, hit, ZERO, ZERO, ZERO, ONE, ONE)
    z, tx, ty = hits.z[hit], tracks.tx[track], tracks.ty[track]
    x = residual(hits.x[hit], z, at_pivot(tracks.x[track], tx, tracks.z[track]), tx)
    y = residual(hits.y[hit], z, at_pivot(tracks.y[track], ty, tracks.z[track]), ty)
    return Match(True, hit, x, y, z, hits.dx[hit], hits.dy[hit])


@formula
def _pad_distance(match: Match) -> Real:
    x, y = match.x / match.dx, match.y / match.dy
    return x * x + y * y


@formula
def _write_station(hits: Hits, match: Match, variance: Real, station: Integer, out: MuonTables, row: Integer) -> None:
    dt = time = x = y = MISSING
    crossed = ZERO
    if match.found:
        dt, time = float32(hits.dt[match.hit]), float32(hits.time[match.hit])
        crossed = float32(2) - float32(hits.uncrossed[match.hit])
        if out.feature_set == layout.RUN2:
            x, y = run2_residual(match.x, match.dx, variance), run2_residual(match.y, match.dy, variance)
        else:
            x, y = run3_residual(match.x, match.dx, variance), run3_residual(match.y, match.dy, variance)
    at, block = (layout.FEATURES + station) * out.stride + row, STATIONS * out.stride
    out.reals[at] = dt
    out.reals[at + block] = time
    out.reals[at + 2 * block] = crossed
    out.reals[at + 3 * block] = x
    out.reals[at + 4 * block] = y


@formula
def _count_shared(matched: Array, first: Integer, count: Integer, slot: Integer) -> Integer:
    total = 0
    for station in range(STATIONS):
        own, users = matched[STATIONS * slot + station], int32(0)
        for other in range(first, first + count):
            users = int32(users + (matched[STATIONS * other + station] == own))
        total += (own >= 0) & (users > 1)
    return total


@formula
def describe_muon(
    tracks: Tracks,
    hits: Hits,
    constants: Constants,
    dll: DllTables,
    event: Integer,
    track: Integer,
    matched: Array,
    slots: tuple[Integer, Integer, Integer],
    out: MuonTables,
    row: Integer,
) -> None:
    """Fill one row of `out`.

    `matched` has four hit indices per slot. `slots` is the event's first slot, the number of its
    muons, and the slot of this one.
    """
    first, count, slot = slots
    p, first_hit = tracks.p[track], hits.offsets[event]
    a = _match(tracks, hits, track, first_hit, matched[STATIONS * slot])
    b = _match(tracks, hits, track, first_hit, matched[STATIONS * slot + 1])
    c = _match(tracks, hits, track, first_hit, matched[STATIONS * slot + 2])
    d = _match(tracks, hits, track, first_hit, matched[STATIONS * slot + 3])

    found = int32(2 + int32(c.found) + int32(d.found))
    d2 = (_pad_distance(a) + _pad_distance(b) + _pad_distance(c) + _pad_distance(d)) / float32(found)

    every = p >= constants.chi2_all_stations
    used = found if every else int32(2)
    v = scattering(constants, p, (a.z, b.z, c.z, d.z))
    x, dx = (a.x, b.x, c.x, d.x), (a.dx, b.dx, c.dx, d.dx)
    y, dy = (a.y, b.y, c.y, d.y), (a.dy, b.dy, c.dy, d.dy)
    chi2 = axis_chi2(v, x, dx, PAD_SHARE, every) + axis_chi2(v, y, dy, PAD_SHARE, every)
    allen = axis_chi2(v, x, dx, ALLEN_PAD_SHARE, every) + axis_chi2(v, y, dy, ALLEN_PAD_SHARE, every)

    stride = out.stride
    out.integers[layout.TRACK * stride + row] = track
    out.integers[layout.EVENT * stride + row] = event
    out.integers[layout.N_SHARED * stride + row] = _count_shared(matched, first, count, slot)
    out.integers[layout.CHI2_HITS * stride + row] = used
    for station in range(STATIONS):
        out.integers[(layout.MATCHED + station) * stride + row] = matched[STATIONS * slot + station]
    out.reals[layout.D2 * stride + row] = d2
    out.reals[layout.CHI2_CORR * stride + row] = chi2
    out.reals[layout.ALLEN_LOG_CHI2 * stride + row] = (
        math.log10(allen / float32(used)) if allen > ZERO else float32(-math.inf)
    )
    if dll.n_grid:
        out.reals[layout.MU_DLL * stride + row] = mu_dll(dll, hits.region[a.hit] & 3, p, d2)
    if out.feature_set == layout.NO_FEATURES:
        return

    if out.feature_set == layout.RUN2:
        tx, ty = tracks.tx[track], tracks.ty[track]
        va, vb = run2_variance(constants, p, tx, ty, a.z), run2_variance(constants, p, tx, ty, b.z)
        vc, vd = run2_variance(constants, p, tx, ty, c.z), run2_variance(constants, p, tx, ty, d.z)
    else:
        va, vb, vc, vd = v.v00, v.v11, v.v22, v.v33
        at = (layout.FEATURES + 5 * STATIONS) * stride + row
        out.reals[at] = chi2 / float32(int32(2 * used))
        out.reals[at + stride] = p
        out.reals[at + 2 * stride] = tracks.pt[track]
    _write_station(hits, a, va, 0, out, row)
    _write_station(hits, b, vb, 1, out, row)
    _write_station(hits, c, vc, 2, out, row)
    _write_station(hits, d, vd, 3, out, row)
