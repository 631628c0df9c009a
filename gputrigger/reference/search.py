"""The field of interest, the matched hits and the two flags."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..detector import Detector, Momenta
from ..events import EventBatch

TRACKS_AT_ONCE = 128  # bounds the memory of a large event


class Comparison(NamedTuple):
    """Some tracks against all hits of their event. The matrices are (tracks, hits), in mm."""

    tracks: slice
    hits: slice
    x: np.ndarray
    y: np.ndarray
    window_x: np.ndarray
    window_y: np.ndarray

    @property
    def distance(self) -> np.ndarray:
        """X^2 + 2 Y^2 inside the field of interest, and infinity outside."""
        inside = (abs(self.x) < self.window_x) & (abs(self.y) < self.window_y)
        return np.where(inside, self.x**2 + 2 * self.y**2, np.inf)


def residuals(batch: EventBatch, track: np.ndarray, hit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Hit minus track in x and y, at the hit's z."""

    def value(name: str) -> np.ndarray:
        return batch[name][track if name.startswith("track") else hit].astype(np.float64)

    flight = value("hit_z") - value("track_z")
    x = value("hit_x") - (value("track_x") + value("track_tx") * flight)
    y = value("hit_y") - (value("track_y") + value("track_ty") * flight)
    return x, y


def comparisons(batch: EventBatch, detector: Detector) -> Iterator[Comparison]:
    field = detector.field_of_interest
    tables = [np.array([axis.a, axis.b, axis.c]) for axis in (field.x, field.y)]
    for event in range(len(batch)):
        hits, (first, last) = (slice(*batch.hit_offsets[event : event + 2]), batch.track_offsets[event : event + 2])
        if hits.start == hits.stop:
            continue
        for start in range(first, last, TRACKS_AT_ONCE):
            tracks = slice(start, min(start + TRACKS_AT_ONCE, last))
            p = batch["track_p"][tracks].astype(np.float64)
            if not p.any():  # an event that is being skipped
                continue
            windows = []
            for (a, b, c), size in zip(tables, ("hit_dx", "hit_dy"), strict=True):
                f = a + b * np.exp(-c * p[:, None, None] / 1000)
                windows.append(
                    field.scale * f[:, batch["hit_station"][hits], batch["hit_region"][hits]] * batch[size][hits]
                )
            yield Comparison(tracks, hits, *residuals(batch, np.r_[tracks][:, None], np.r_[hits]), *windows)


def matched_hits(batch: EventBatch, detector: Detector) -> np.ndarray:
    """(tracks, stations): the index of the matched hit within its event, or -1."""
    matched = np.full((len(batch["track_p"]), 4), -1, np.int32)
    for compared in comparisons(batch, detector):
        everywhere = compared.distance
        for station in range(4):
            distance = np.where(batch["hit_station"][compared.hits] == station, everywhere, np.inf)
            found = np.isfinite(distance.min(axis=1))
            matched[compared.tracks, station] = np.where(found, distance.argmin(axis=1), -1)
    return matched


def flags(p: np.ndarray, found: np.ndarray, at: Momenta) -> tuple[np.ndarray, np.ndarray]:
    """IsMuon and IsMuonLoose, from which stations have a hit in the field of interest."""
    m2, m3, m4, m5 = found.T
    ranges = [p < at.lowest, p < at.three_stations, p < at.four_stations]
    is_muon = np.select(ranges, [False, m2 & m3, m2 & m3 & (m4 | m5)], found.all(axis=1))
    front = np.sum([m2, m3, m4 & (p > at.loose_m4)], axis=0)
    return is_muon, np.select(ranges[:2], [False, front >= 2], found.sum(axis=1) >= 3)
