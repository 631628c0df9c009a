"""The direct baseline: IsMuon as one would first write it, and about as fast as Allen's kernel built for a CPU."""

import math
from collections.abc import Callable

import numba
import numpy as np
from numpy import float32

from ..arrays import Array
from ..detector import Detector
from ..events import EventBatch
from ..kernels.layout import Thresholds
from ..kernels.physics.flags import is_muon


@numba.njit(nogil=True)
def _flags(tracks: tuple[Array, ...], hits: tuple[Array, ...], table: Array, at: Thresholds, out: Array) -> None:
    track_offsets, all_p, x, y, z, tx, ty = tracks
    hit_offsets, hit_x, hit_y, hit_z, dx, dy, station, region = hits
    for event in range(len(track_offsets) - 1):
        for t in range(track_offsets[event], track_offsets[event + 1]):
            p, found = all_p[t], 0
            if p < at.lowest:
                continue
            for h in range(hit_offsets[event], hit_offsets[event + 1]):
                s, r, flight = station[h], region[h], hit_z[h] - z[t]
                window = table[0, 0, s, r] + table[0, 1, s, r] * math.exp(table[0, 2, s, r] * p)
                if abs(hit_x[h] - (x[t] + tx[t] * flight)) < window * dx[h]:
                    window = table[1, 0, s, r] + table[1, 1, s, r] * math.exp(table[1, 2, s, r] * p)
                    if abs(hit_y[h] - (y[t] + ty[t] * flight)) < window * dy[h]:
                        found |= 1 << s
            out[t] = is_muon(at, p, found & 1 > 0, found & 2 > 0, found & 4 > 0, found & 8 > 0)


def direct_baseline(batch: EventBatch) -> Callable[[], np.ndarray]:
    """A call that loops over every track above 3 GeV and every hit, in float32, and returns `track_is_muon`."""
    field, momenta = Detector().field_of_interest, Detector().momenta
    table = np.array([[axis.a, axis.b, axis.c] for axis in (field.x, field.y)])
    table = (table * np.reshape([field.scale, field.scale, -1e-3], (3, 1, 1))).astype(float32)
    at = Thresholds(*(float32(getattr(momenta, name)) for name in Thresholds._fields))
    tracks = batch.track_offsets, *(batch[f"track_{name}"] for name in ("p", "x", "y", "z", "tx", "ty"))
    hits = (batch.hit_offsets, *(batch[f"hit_{name}"] for name in ("x", "y", "z", "dx", "dy", "station", "region")))

    def run() -> np.ndarray:
        out = np.zeros(len(batch["track_p"]), bool)
        _flags(tracks, hits, table, at, out)
        return out

    return run
