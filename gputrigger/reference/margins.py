"""Where float32 rounding may rightly change a decision."""

import numpy as np

from ..detector import Detector
from ..events import EventBatch
from .search import comparisons

# Positions of a few metres are stored to 0.0005 mm, and a few operations combine them.
POSITION_MARGIN, WINDOW_MARGIN = 2e-3, 2e-6  # mm, and a share of the window


def fragile_tracks(batch: EventBatch, detector: Detector) -> np.ndarray:
    """Tracks with a hit on the edge of their field of interest, or with two distinct hits all but tied."""
    p = batch["track_p"].astype(np.float64)
    edges = np.array([edge for edge in detector.momenta.model_dump().values() if float(np.float32(edge)) != edge])
    fragile = np.isin(p, edges.astype(np.float32))
    for compared in comparisons(batch, detector):
        gaps = [
            (abs(offset) - window) / (POSITION_MARGIN + WINDOW_MARGIN * window)
            for offset, window in ((compared.x, compared.window_x), (compared.y, compared.window_y))
        ]
        fragile[compared.tracks] |= (abs(np.maximum(*gaps)) <= 1).any(axis=1)
        places = np.column_stack([batch[name][compared.hits] for name in ("hit_x", "hit_y", "hit_z")])
        for station in range(4):
            distance = np.sqrt(np.where(batch["hit_station"][compared.hits] == station, compared.distance, np.inf))
            elsewhere = (places != places[distance.argmin(axis=1), None]).any(axis=2)
            tied = distance < distance.min(axis=1, keepdims=True) + 2 * POSITION_MARGIN
            fragile[compared.tracks] |= (tied & elsewhere).any(axis=1)
    return fragile
