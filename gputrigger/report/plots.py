"""The report's figures, drawn from its numbers alone."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .figures import panels
from .tables import SAMPLES, Numbers

_AXES = {"p": ("p [GeV]", 1000), "pt": ("pt [GeV]", 1000), "n_hits": ("hits in the event", 1)}
_DISCRIMINANTS = {"track_d2": "D²", "track_mu_dll": "muDLL", "track_chi2_corr": "χ² / ndof", "track_score": "score"}


def _values(share: Numbers, scale: float = 1) -> np.ndarray:
    return scale * np.array([share["value"], share["low"], share["high"]], float)


def _binned(axes: Axes, edges: np.ndarray, share: Numbers, **style: Any) -> None:
    value, low, high = _values(share, 100)
    errors = np.maximum([value - low, high - value], 0)
    axes.errorbar(
        (edges[1:] + edges[:-1]) / 2, value, errors, np.diff(edges) / 2, "o", markersize=3.5, linewidth=1, **style
    )


def _having(numbers: Numbers, part: str) -> list[tuple[str, str, Numbers]]:
    """Each sample's title, colour and numbers."""
    samples = enumerate(SAMPLES.items())
    return [(title, f"C{i}", numbers[kind][part]) for i, (kind, title) in samples if part in (numbers[kind] or {})]


def identification(numbers: Numbers) -> Figure | None:
    if not (samples := _having(numbers, "identification")):
        return None
    figure, grid = panels(2, 3, 2.8, sharey="row", sharex="col")
    for row, quantity in zip(grid, ("efficiency", "misidentification"), strict=True):
        for axes, (name, (label, unit)) in zip(row, _AXES.items(), strict=True):
            for title, colour, sample in samples:
                _binned(axes, np.divide(sample["edges"][name], unit), sample[quantity][name], label=title, color=colour)
            axes.set(xlabel=label * (quantity != "efficiency"), xscale="log" if name == "p" else "linear")
        row[0].set(ylabel=f"{quantity} [%]", ylim=(0, None))
    grid[0, 0].set_xticks([3, 6, 10, 30, 100], ["3", "6", "10", "30", "100"])
    grid[0, 0].legend(frameon=False)
    return figure


def roc(numbers: Numbers) -> Figure | None:
    if not numbers["roc"]:
        return None
    figure, ((whole, corner),) = panels(1, 2, 3.8)
    for axes, start in ((whole, 0), (corner, 0.8)):
        for name, curve in numbers["roc"].items():
            axes.plot(
                curve["muon_efficiency"], curve["rejection"], label=f"{_DISCRIMINANTS[name]}, AUC {curve['auc']:.3f}"
            )
        axes.set(xlabel="muon efficiency", ylabel="rejection of other tracks", xlim=(start, 1), ylim=(0, 1.02))
    whole.legend(frameon=False)
    return figure


def mass(numbers: Numbers) -> Figure | None:
    if not (samples := [sample for sample in _having(numbers, "mass") if max(sample[2]["all"]) > 0]):
        return None
    figure, grid = panels(1, len(samples), 3.4)
    for axes, (title, colour, spectrum) in zip(grid[0], samples, strict=True):
        edges = np.divide(spectrum["edges"], 1000)
        axes.stairs(spectrum["all"], edges, color="0.45", label="all IsMuon pairs")
        axes.stairs(spectrum["fired"], edges, color=colour, fill=True, alpha=0.7, label="firing a two-muon line")
        axes.set(title=title, xlabel="mass [GeV]", ylabel="weighted pairs per bin", xscale="log", yscale="log")
        axes.set_xticks([0.2, 0.5, 1, 2, 3, 5, 10], ["0.2", "0.5", "1", "2", "3", "5", "10"])
        axes.set_ylim(top=8 * max(spectrum["all"]))
        axes.legend(frameon=False, ncols=2, loc="upper left")
    return figure


def tistos(signal: Numbers) -> Figure | None:
    if not signal["lines"]:
        return None
    figure, grid = panels(-(-len(signal["lines"]) // 4), 4, 2.6, sharey=True)
    edges = np.divide(signal["pt_edges"], 1000)
    for axes, (name, line) in zip(grid.flat, signal["lines"].items(), strict=False):
        axes.stairs(_values(line["tos"]["by_pt"], 100)[0], edges, baseline=None, color="k", label="true TOS")
        _binned(axes, edges - 0.05, line["tistos"]["by_pt"], color="C4", alpha=0.6, label="TIS on this line")
        _binned(axes, edges + 0.05, line["tistos_any_line"]["by_pt"], color="C1", label="TIS on any line")
        axes.set(title=name, xlabel="hardest signal track's pt [GeV]", ylim=(-3, 103))
    for axes in grid.flat[len(signal["lines"]) :]:
        axes.remove()
    for axes in grid[:, 0]:
        axes.set_ylabel("TOS efficiency [%]")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    return figure


def scan(numbers: Numbers) -> Figure:
    points, best = numbers["points"], numbers["at_budget"]
    shown = {"rate_hz": ("rate [kHz]", 1e-3, "C0"), "efficiency": ("signal efficiency [%]", 100, "C1")}
    curves = {name: _values(points[name], scale) for name, (_, scale, _) in shown.items() if points[name]}
    figure, (grid,) = panels(1, len(curves) + (len(curves) == 2), 3.4)
    logarithmic = "rate_hz" in curves and (curves["rate_hz"][0] > 0).any()
    for axes, (name, (value, low, high)) in zip(grid, curves.items(), strict=False):
        label, _, colour = shown[name]
        axes.plot(points["threshold"], np.where(points[name]["count"], value, np.nan), color=colour)
        axes.fill_between(points["threshold"], low, high, color=colour, alpha=0.25, linewidth=0)
        axes.set(ylabel=label, yscale="log" if name == "rate_hz" and logarithmic else "linear")
        axes.set_xlabel(f"{numbers['cut']} threshold", parse_math=False)
        if numbers["menu_threshold"] is not None:
            axes.axvline(numbers["menu_threshold"], color="0.4", linestyle=":", label="in the menu")
        if best:
            axes.axvline(best["threshold"], color="C3", linestyle="--", label="meets the budget")
    if grid[0].get_legend_handles_labels()[0]:
        grid[0].legend(frameon=False)
    if len(curves) == 2:
        fired = curves["rate_hz"][0] > 0
        grid[2].plot(curves["rate_hz"][0][fired], curves["efficiency"][0][fired], color="k")
        grid[2].axvline(numbers["budget_hz"] / 1000, color="C3", linestyle="--")
        grid[2].set(
            xlabel=shown["rate_hz"][0], ylabel=shown["efficiency"][0], xscale="log" if logarithmic else "linear"
        )
    return figure
