"""Recognise files whose values are each possible, but plainly follow another convention."""

import numpy as np

from ..detector import Detector
from ..errors import InputError
from ..events import EventBatch

FEWEST = 5  # values, below which nothing is plain
# Slower tracks do not pass the magnet, and softer ones stay in the beam pipe.
TOO_LOW = {"track_p": 500, "track_pt": 20}


def check_conventions(batch: EventBatch, detector: Detector) -> bool:
    """Raise for momenta in GeV or full pad sizes. Return whether the batch was large enough to tell."""
    for name, limit in TOO_LOW.items():
        values = batch[name][batch[name] > 0]
        if len(values) >= FEWEST and np.mean(values < limit) > 0.9:
            raise InputError(
                f"{batch.source}: {name} has a median of {np.median(values):.3g}, so it is plainly in GeV and not "
                f'in MeV. Convert it with --columns and a file that says: {name} = "1000 * {name}"'
            )
    cell = 4 * (batch["hit_station"] & 3) + (batch["hit_region"] & 3)
    for name, nominal in (("hit_dx", detector.geometry.pad_dx), ("hit_dy", detector.geometry.pad_dy)):
        if len(cell) >= FEWEST and np.mean(abs(batch[name] / np.take(nominal, cell) - 2) < 0.15) > 0.6:
            raise InputError(
                f"{batch.source}: {name} is twice the pads' half-size, so it is plainly their full size. "
                f'Convert it with --columns and a file that says: {name} = "{name} / 2"'
            )
    return min(len(cell), len(batch["track_p"])) >= FEWEST


def check_event_numbers(batch: EventBatch) -> None:
    if len(batch) > 1 and (batch["event"] == batch["event"][0]).all():
        raise InputError(
            f"{batch.source}: the event number is constant ({batch['event'][0]}), so a prescale would keep all events "
            "or none. Map 'event' to a branch that differs between events, with --columns."
        )
