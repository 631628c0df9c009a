"""A mass fit with its pulls."""

import numpy as np
from matplotlib.figure import Figure

from ..stats.massfit import MassFit
from .figures import literal, panels


def fit_plot(fit: MassFit, name: str = "mass") -> Figure:
    figure, ((top,), (bottom,)) = panels(2, 1, 2.8, 8, sharex=True, height_ratios=(3, 1))
    (edges, counts, _), summary = fit.binned(), fit.summary()
    width = np.diff(edges).mean()
    scale = width / np.diff(edges)
    top.errorbar(
        (edges[1:] + edges[:-1]) / 2, counts * scale, np.sqrt(counts) * scale, fmt="ko", ms=3, lw=1, label="data"
    )
    fine, _, parts = fit.binned(1000)
    centres, (signal, background) = (fine[1:] + fine[:-1]) / 2, parts * width / np.diff(fine)
    top.plot(centres, signal + background, "C0", label=f"fit, χ² / ndof = {summary['chi2']:.0f} / {summary['ndof']}")
    for values, style, part, shape in (
        (signal, "C3--", "signal", fit.peak),
        (background, "C1:", "background", fit.background),
    ):
        top.plot(centres, values, style, label=f"{shape}: {fit.values[part]:,.0f} ± {fit.errors[part]:,.0f}")
    top.set(ylabel=f"rows per {width:.3g}", ylim=(0, None), xlim=edges[[0, -1]])
    top.legend(frameon=False)
    reach = max(3.5, 1.1 * abs(fit.pulls()).max())
    bottom.axhspan(-2, 2, color="0.92")
    bottom.stairs(fit.pulls(), edges, fill=True, color="0.35")
    bottom.set(xlabel=literal(name), ylabel="pull", ylim=(-reach, reach))
    return figure
