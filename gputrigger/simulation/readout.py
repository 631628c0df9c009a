"""From deposits to hits: clusters, pads and strips, and times."""

import numpy as np
from numpy.random import Generator

from ..detector import Geometry
from .deposits import NOISE, Deposits

MUON_CLUSTER_SIZE, MUON_UNCROSSED = 1.1, 0.015
# The share of other hits that fire one view only, by station and region.
UNCROSSED = np.array([[0.07, 0.08, 0.02, 0.01], [0.08, 0.28, 0.02, 0.03], [0, 0.01, 0.03, 0.01], [0, 0.01, 0.01, 0.01]])
VERTICAL_SHARE = 0.7


def _regions(deposits: Deposits, geometry: Geometry) -> np.ndarray:
    """0 to 3, or -1 in the beam hole and 4 outside."""
    edges = np.array([geometry.edge_x, geometry.edge_y])
    edges = np.concatenate([edges[..., :1] / 2, edges], axis=-1)
    x, y = abs(deposits.position)
    beyond = [
        (x >= at_x.take(deposits.station)) | (y >= at_y.take(deposits.station))
        for at_x, at_y in edges.transpose(2, 0, 1)
    ]
    return np.sum(beyond, axis=0) - 1


def read_out(
    rng: Generator, deposits: Deposits, cluster_sizes: np.ndarray, geometry: Geometry
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Each hit's event, and the hit columns, sorted by event and station. A channel fires once at most."""
    region = _regions(deposits, geometry)
    mean_size = np.where(deposits.clean, MUON_CLUSTER_SIZE, cluster_sizes[deposits.station])
    sizes = rng.geometric(1 / mean_size) * ((region >= 0) & (region < 4))
    member = np.repeat(np.arange(len(sizes)), sizes)
    n, rank = len(member), np.arange(len(member)) - (np.cumsum(sizes) - sizes)[member]
    hits, region = deposits.take(member), region[member]
    cell = 4 * hits.station + region

    def table(*values: object) -> np.ndarray:
        return np.reshape(np.array(values, np.float32), (2, -1)).take(cell, axis=1)

    strip = table(geometry.strip_width, geometry.strip_height)
    one_view = rng.random(n, np.float32) < np.where(hits.clean, MUON_UNCROSSED, UNCROSSED.take(cell))
    vertical = rng.random(n, np.float32) < VERTICAL_SHARE
    uncrossed = one_view | (strip == 1).all(axis=0)
    half = table(geometry.pad_dx, geometry.pad_dy) * np.where([one_view & ~vertical, one_view & vertical], strip, 1)
    channel = np.floor(hits.position / (2 * half)).astype(np.int64)
    channel[0] += np.where(rank & 1, 1, -1) * (2 * (member & 1) - 1) * ((rank + 1) >> 1)  # neighbours in x, by turns

    kind = (cell * 3 + one_view * (1 + vertical)) << 24
    key = (hits.event << 30) + kind + (channel[0] << 12) + channel[1] + 0x800800
    order = np.argsort(2 * key + ((hits.track == NOISE) | (rank > 0)), kind="stable")
    keep = order[np.diff(key[order], prepend=-1) != 0]

    clean, uncrossed, n = hits.clean[keep], uncrossed[keep], len(keep)
    time = np.rint(np.where(clean, 7.0, 8.7) + np.where(clean, 2.2, 3.7) * rng.standard_normal(n, np.float32))
    time = time.clip(0, 15).astype(np.int8)
    other_view = np.rint(time + np.where(clean, 1.7, 3.6) * rng.standard_normal(n, np.float32)).clip(0, 15)
    half = half.take(keep, axis=1)
    centre = (2 * channel.take(keep, axis=1) + 1) * half
    return hits.event[keep], {
        "hit_x": centre[0],
        "hit_y": centre[1],
        "hit_z": hits.z[keep],
        "hit_dx": half[0],
        "hit_dy": half[1],
        "hit_station": hits.station[keep],
        "hit_region": region[keep],
        "hit_uncrossed": uncrossed,
        "hit_time": time,
        "hit_dt": np.where(uncrossed, time, time - other_view.astype(np.int8)),
        "hit_track": hits.track[keep],
    }
