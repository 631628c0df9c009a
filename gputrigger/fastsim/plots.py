"""The quality report's figures, drawn from its numbers alone."""

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..report.figures import literal, panels
from .agreement import AUC_TOLERANCE, SLICES, WELL_FILLED

Numbers = dict[str, Any]


def number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.3g}"


def slice_titles(axis: str, edges: list[float]) -> list[str]:
    return [f"{axis} {number(low)} to {number(high)}" for low, high in pairwise(edges)]


def _histogram(axes: Axes, compared: Numbers, colour: str, label: str) -> None:
    edges = np.array(compared["edges"])
    real, error, generated = (np.divide(compared[key], np.diff(edges)) for key in ("real", "error", "generated"))
    axes.errorbar((edges[1:] + edges[:-1]) / 2, real, error, fmt="o", markersize=2, linewidth=0.7, color=colour)
    axes.stairs(generated, edges, baseline=None, color=colour, linewidth=1, label=label)


def distributions(targets: Numbers, edges: dict[str, list[float]]) -> Figure:
    """One species: a row for each target, with all rows on the left and then the slices of each axis."""
    figure, grid = panels(len(targets), 1 + len(edges), 2.5 if len(targets) > 1 else 3.4, 12)
    for (first, *others), (target, own) in zip(grid, targets.items(), strict=True):
        _histogram(first, own["all"], "0.15", "all rows")
        for axes, (axis, slices) in zip(others, own["slices"].items(), strict=True):
            for i, title, compared in zip(range(SLICES), slice_titles(axis, edges[axis]), slices, strict=False):
                if compared:
                    _histogram(axes, compared, f"C{i}", literal(title))
        for axes in (first, *others):
            axes.set_xlabel(literal(target))
        first.set_ylabel("density")
    for axes in grid[0]:
        if axes.patches:
            axes.legend(frameon=False, fontsize=8, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    return figure


def auc(pair: Numbers) -> Figure:
    rows, real, difference, error = (np.array(pair[key], float).T for key in ("rows", "real", "difference", "error"))
    pull = np.divide(difference, error, out=0 * difference, where=error > 0)
    figure, grid = panels(1, 3, 3.6, 13, sharey=True)
    maps = [
        ("real AUC", real, "Greens", (0.5, 1.3), ".3f"),
        ("100 \N{MULTIPLICATION SIGN} (generated - real)", 100 * difference, "RdBu_r", None, "+.1f"),
        ("the difference in bootstrap errors", pull, "RdBu_r", (-10, 10), "+.1f"),
    ]
    for axes, (title, values, colours, limits, style) in zip(grid[0], maps, strict=True):
        low, high = limits or (-400 * AUC_TOLERANCE, 400 * AUC_TOLERANCE)
        axes.grid(False)
        axes.pcolormesh(values, cmap=colours, vmin=low, vmax=high)
        for j, i in np.argwhere(np.isfinite(values)):
            text = f"{values[j, i]:{style}}" if rows[j, i] >= WELL_FILLED else f"({values[j, i]:{style}})"
            colour = "white" if abs(values[j, i]) > 0.65 * high and low < 0 else "black"
            axes.text(i + 0.5, j + 0.5, text, ha="center", va="center", fontsize=8, color=colour)
        for side, (name, edges) in zip((axes.xaxis, axes.yaxis), pair["edges"].items(), strict=False):
            side.set_ticks(range(len(edges)), map(number, edges), fontsize=8, rotation=45 * (side is axes.xaxis))
            side.set_label_text(literal(name))
        axes.set_title(title, fontsize=10)
        axes.label_outer()
    return figure


def _column(bins: list[Numbers | None], key: str) -> np.ndarray:
    return 100 * np.array([own[key] if own else np.nan for own in bins])


def bands(numbers: Numbers, has_members: bool) -> Figure:
    figure, ((left, right),) = panels(1, 2, 3.6, 12)
    place = np.arange(len(numbers["efficiency"]))
    real, error, mean, band = (_column(numbers["efficiency"], key) for key in ("real", "error", "mean", "band"))
    left.errorbar(place, real, error, fmt="o", color="0.15", markersize=4, label="real")
    left.plot(place, mean, color="C0", label="the members' mean and band" if has_members else "generated")
    left.fill_between(place, mean - band, mean + band, color="C0", alpha=0.3, linewidth=0)
    left.set_ylabel(literal(f"{numbers['background']}: {numbers['score']} > {number(numbers['threshold'])} [%]"))
    lines = {"miss": "|generated - real|", "statistical_error": "statistical error"}
    for (key, label), colour in zip((lines | {"band": "band"} if has_members else lines).items(), ("C3", "0.5", "C0")):  # noqa: B905
        right.plot(place, _column(numbers["coverage"], key), "o-", color=colour, markersize=4, label=label)
    right.set(ylabel="mean over all cuts [percentage points]", ylim=(0, None))
    for axes in (left, right):
        if "axis" in numbers:
            axes.set_xticks(np.arange(len(place) + 1) - 0.5, map(number, numbers["edges"]), fontsize=8, rotation=45)
            axes.set_xlabel(literal(numbers["axis"]))
        else:
            axes.axvspan(-0.5, numbers["trained_bands"] - 0.5, color="0.93", zorder=0, label="training region")
            axes.set(xlabel="band of the scan", xticks=place, xlim=(-0.5, len(place) - 0.5))
        axes.legend(frameon=False)
    return figure
