"""Which of a table's columns a global identification reads."""

import re
from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from ..errors import InputError, SettingsError, suggestion
from ..io.tables import Columns, Table
from ..pid_variables import HYPOTHESES, LIKELIHOODS
from ..simulation.particles import SPECIES_NAMES

_BOOKKEEPING = (
    r"(?i)(run|event|evt)_?(number|num|no|id)?|id|index|entry|fold|(.*_)?s?weights?|.*_sw|prob_.*|__.*|Unnamed: .*"
    r"|EventInSequence|GpsTime|nCandidate|totCandidates|BCID|BCType|.*TCK"
)
_TRUTH = r"(?i)(.*_)?(true|truth|mc_|bkgcat).*"
_SPELLINGS = {short: name for name, short in HYPOTHESES.items()} | {
    str(code): name for code, name in SPECIES_NAMES.items()
}


def _numbers_the_rows(values: np.ndarray) -> bool:
    """Whole numbers that only rise, or are a shuffled count."""
    if values.dtype.kind not in "iu":
        return False
    dense = int(values.max()) - int(values.min()) < 10 * len(values)
    ordered = np.sort(values) if dense else values
    return bool((ordered[1:] > ordered[:-1]).all())


def _unfit(name: str, values: np.ndarray, label: np.ndarray, first: np.ndarray) -> str | None:
    if re.fullmatch(_TRUTH, name):
        return "simulation's truth"
    if re.fullmatch(_BOOKKEEPING, name) or _numbers_the_rows(values):
        return "bookkeeping"
    if np.array_equal(values, values[first][label], equal_nan=True):
        return "constant" if len(np.unique(values[first])) == 1 else "the label in other words"
    return None


def usable_columns(table: Table, label: np.ndarray, taken: set[str]) -> tuple[Columns, dict[str, str]]:
    """The columns that measure a track, and why each other one is left out. A row's number would leak its class."""
    top, first, columns = table.peek(), np.unique(label, return_index=True)[1], {}
    left_out = {name: "text" if name in top else "not one number" for name in table.names if name not in taken}
    # A stray word among numbers is for the reader to name.
    numeric = [name for name in left_out if name in top and (top[name].dtype.kind != "U" or _mostly_numbers(top[name]))]
    for name, values in table.read(numeric, finite=False).items():
        reason = _unfit(name, values, label, first)
        del left_out[name]
        if reason:
            left_out[name] = reason
        else:
            columns[name] = values
    if not columns:
        raise InputError(f"{table.name}: has no column to learn from; name the inputs with --inputs")
    return columns, left_out


def _mostly_numbers(cells: np.ndarray) -> bool:
    count = 0
    for cell in cells[:100].tolist():
        with suppress(ValueError):
            count += np.isfinite(float(cell.replace(",", ".")))
    return 2 * count > len(cells[:100])


def likelihood_sums(classes: list[str], given: Mapping[str, str]) -> list[str]:
    """Each class's summed log-likelihood, as an expression; by default from appendix B's columns."""
    if unknown := [name for name in given if name not in classes]:
        raise SettingsError(f"the table has no class '{unknown[0]}'.{suggestion(unknown[0], classes)}")
    sums = [given.get(name) or LIKELIHOODS.get(_SPELLINGS.get(name.lower(), name.lower()), "") for name in classes]
    if not all(sums):
        raise SettingsError(
            f"give the log-likelihood of the class {classes[sums.index('')]} as --likelihood CLASS=EXPR"
        )
    return sums
