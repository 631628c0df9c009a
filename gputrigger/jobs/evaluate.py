"""How well scores tell the classes of a table apart."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, SettingsError, suggestion
from ..io.tables import ONES, Columns, Table, open_table
from ..report.publish import check_page, plain, publish
from ..settings import PathLike
from ..stats.bins import checked_edges
from ..stats.classes import class_name, find_classes
from ..stats.roc import Roc
from ..version import __version__

REPORT_VERSION = 1
MOMENTUM_NAMES, MOMENTUM_BINS = ("TrackP", "P", "p"), 8


class Contest(NamedTuple):
    """One class against another, or against the `rest`, among the rows `within`."""

    signal: str
    background: str | None
    within: np.ndarray
    is_signal: np.ndarray
    scores: Columns


def _prefixes(table: Table, scores: Sequence[str], classes: list[str]) -> list[str] | None:
    """The prefixes of sets of columns with one for each class, if that is what the scores name."""
    found: list[str] = []
    for score in scores or ["prob"]:
        stems = [score.removesuffix(name) for name in classes if score.endswith(name) and len(classes) > 2]
        stems += [score.rstrip("*"), f"{score}_"] * (score not in table.names)
        if not (whole := [stem for stem in stems if all(stem + name in table.names for name in classes)]):
            return None
        found.append(whole[0])
    return list(dict.fromkeys(found))


def _two_classes(is_signal: np.ndarray, scores: Columns, kinds: np.ndarray | None, by: str) -> Iterator[Contest]:
    yield Contest("signal", None, np.ones(len(is_signal), bool), is_signal, scores)
    if kinds is not None:
        names, codes = find_classes(kinds, by)
        for code in np.unique(codes[~is_signal]):
            yield Contest("signal", names[code], is_signal | (codes == code), is_signal, scores)


def _many_classes(classes: list[str], codes: np.ndarray, models: dict[str, np.ndarray]) -> Iterator[Contest]:
    """Two classes are compared by the ratio of their probabilities, or the difference of any other scores."""
    for i, name in enumerate(classes):
        yield Contest(name, None, np.ones(len(codes), bool), codes == i, {model: x[i] for model, x in models.items()})
    logs = {model: np.log(x + 1e-300) if 0 <= x.min() <= x.max() <= 1 else x for model, x in models.items()}
    for i, j in combinations(range(len(classes)), 2) if len(classes) > 2 else ():
        scores = {model: x[i] - x[j] for model, x in logs.items()}
        yield Contest(classes[i], classes[j], (codes == i) | (codes == j), codes == i, scores)


def _measure(contest: Contest, rows: np.ndarray, weight: np.ndarray, efficiency: float) -> dict[str, Any]:
    at = np.flatnonzero(rows)
    is_signal, weight = contest.is_signal[at], weight[at]
    entry: dict[str, Any] = {"signal": contest.signal, "background": contest.background, "scores": {}}
    entry["rows"] = [int(is_signal.sum()), int((~is_signal).sum())]
    if min(weight[is_signal].sum(), weight[~is_signal].sum()) > 0:
        for name, score in contest.scores.items():
            roc = Roc(is_signal, score[at], weight)
            (auc, auc_error), (rejection, error) = roc.auc(), roc.rejection(efficiency)
            entry["scores"][name] = {"auc": auc, "auc_error": auc_error, "rejection": rejection}
            entry["scores"][name] |= {"rejection_error": error, "curve": roc.sketch()}
    return entry


def _signal_rows(label: str, classes: list[str], codes: np.ndarray, signal: object) -> np.ndarray:
    if signal is None and not set(classes) <= {"0", "1"}:
        raise InputError(
            f"{label} holds {', '.join(classes[:8])}, not just 0 and 1. Name the signal's value with --signal, "
            "or give as --score the prefix of columns that end in each class's name."
        )
    name = "1" if signal is None else class_name(signal)
    if name not in classes:  # as typed on a command line
        name = {"true": "1", "false": "0"}.get(name.lower(), re.sub(r"\.0*$", "", name))
    if name not in classes:
        raise InputError(f"no row has {label} = {name}.{suggestion(name, classes)}")
    return codes == classes.index(name)


def evaluate(
    table: Any,
    label: str,
    scores: Sequence[str] | str = (),
    weight: str | None = None,
    *,
    by: str | None = None,
    bins: Mapping[str, Sequence[float] | np.ndarray] | None = None,
    cut: str | None = None,
    signal: object = None,
    efficiency: float = 0.9,
    output: PathLike | None = None,
    tree: str | None = None,
) -> dict[str, Any]:
    """ROC curves, AUC and the rejection at an efficiency, with their errors, under weights of either sign.

    label: 1 for signal and 0 for background; or any classes, with `signal` naming one.
    scores: columns or expressions that are higher for signal. Or, to compare all classes, prefixes of columns
        that end in each class's name; by default `prob`.
    by: a column that splits the background into kinds.
    bins: edges of ranges to repeat the comparison in, by column.
    cut: the rows to use.
    output: an HTML page, which gets the returned numbers beside it as JSON.
    """
    scores = [scores] if isinstance(scores, str) else list(scores)
    axes, weight = checked_edges(bins or {}), weight or ONES
    with open_table(table, tree) as opened:
        if output is not None:
            check_page(output, [opened.name])
        read = opened.read([weight], [label, *filter(None, [by])], cut=cut)
        classes, codes = find_classes(read[label], label)
        if len(classes) < 2:
            raise InputError(f"{opened.name}: {label} must hold two classes or more, and has {len(classes)}")
        prefixes = _prefixes(opened, scores, classes) if signal is None else None
        if prefixes is None:
            if not scores:
                raise SettingsError("name the scores to compare, with --score")
            is_signal = _signal_rows(label, classes, codes, signal)
            contests = _two_classes(is_signal, opened.read(scores, cut=cut), read[by] if by else None, by or "")
        elif by:
            raise SettingsError("--by splits the background of one --signal; all classes are compared without it")
        else:
            columns = opened.read([prefix + name for prefix in prefixes for name in classes], cut=cut)
            models = {p.rstrip("_"): np.array([columns[p + name] for name in classes], np.float64) for p in prefixes}
            contests = _many_classes(classes, codes, models)
        momentum = [name for name in MOMENTUM_NAMES if name in opened.names and prefixes and bins is None][:1]
        binned = opened.read([*axes, *momentum], finite=False, cut=cut)
    for name in momentum:
        edges = np.nanquantile(binned[name], np.linspace(0, 0.999, MOMENTUM_BINS + 1))
        axes[name] = np.unique([float(f"{edge:.2g}") for edge in edges])

    entries = []
    for contest in contests:
        entries.append(_measure(contest, contest.within, read[weight], efficiency) | {"range": None})
        for name, edges in axes.items() if prefixes is None or contest.background is None else ():
            for low, high in zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True):
                rows = contest.within & (binned[name] >= low) & (binned[name] < high)
                entries.append(_measure(contest, rows, read[weight], efficiency) | {"range": [name, low, high]})
    if not entries[0]["scores"]:
        raise InputError(f"{opened.name}: both classes need a positive total weight")
    numbers: dict[str, Any] = {
        "report_version": REPORT_VERSION,
        "version": __version__,
        "table": opened.name,
        "label": label,
    }
    numbers |= {
        "weight": None if weight == ONES else weight,
        "efficiency": efficiency,
        "classes": prefixes and classes,
        "comparisons": entries,
    }
    if output is not None:
        from ..report.evaluation_page import render

        publish(output, render(numbers), plain(numbers))
    return numbers
