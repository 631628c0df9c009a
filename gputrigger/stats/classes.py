"""The classes of a label column."""

import numpy as np

from ..errors import InputError

MAX_CLASSES = 100


def class_name(value: object) -> str:
    """One spelling for 13, 13.0 and '13', and for True and 1."""
    return str(int(value)) if isinstance(value, bool | float) and value == int(value) else str(value)


def find_classes(labels: np.ndarray, column: str) -> tuple[list[str], np.ndarray]:
    """Their names, in sorted order, and each row's index among them."""
    values = np.unique(labels[:: len(labels) // 10_000 + 1])  # sorting a whole column of words is slow
    if len(values) <= MAX_CLASSES and len(labels):
        unseen = values[np.minimum(np.searchsorted(values, labels), len(values) - 1)] != labels
        values = np.union1d(values, labels[unseen])
    if len(values) > MAX_CLASSES:
        raise InputError(f"{column} has more than the limit of {MAX_CLASSES} different values; is it the right column?")
    return [class_name(value) for value in values.tolist()], np.searchsorted(values, labels)
