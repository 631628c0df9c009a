"""One panel per section of the benchmark."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from .timing import Row

_PEERS = ("CatBoost", "nvForest", "direct", "block per row", "uproot", "plain", "onnxruntime", "PyTorch")
_AXES = {"size": "events per call", "occupancy": "hits per event"}


def plot(rows: Sequence[Row], title: str) -> Figure:
    sections: dict[str, list[Row]] = {}
    for row in rows:
        if row.rate:
            sections.setdefault(row.section, []).append(row)
    heights = [2.0 if timed[0].size else 0.9 + 0.19 * len(timed) for timed in sections.values()] or [1.0]
    figure = Figure((10, sum(heights) + 0.5), layout="constrained")
    figure.suptitle(title)
    panels = figure.subplots(len(heights), squeeze=False, height_ratios=[height - 0.7 for height in heights])[:, 0]
    for axes, (section, timed) in zip(panels, sections.items(), strict=False):
        rates, unit = [row.rate or 0 for row in timed], f"{timed[0].unit} per second"
        axes.set_title(section, loc="left", fontweight="bold")
        if timed[0].size:
            axes.plot([row.size for row in timed], rates, "o-")
            scale = "log" if section.endswith("size") else "linear"
            axes.set(xscale=scale, yscale=scale, xlabel=_AXES[section.split()[-1]], ylabel=unit)
            axes.set_ylim(bottom=None if scale == "log" else 0)
        else:
            wide = max(rates) > 30 * min(rates)
            colours = ["0.6" if row.contender.startswith(_PEERS) else "C0" for row in timed]
            axes.barh([f"{row.work}: {row.contender}" for row in timed], rates, color=colours, log=wide)
            axes.set(xlabel=unit, ylim=(len(timed) - 0.5, -0.5), xlim=(min(rates) / 4 * wide, None))
            axes.tick_params(axis="y", labelsize=8)
        axes.grid(axis="both" if timed[0].size else "x", alpha=0.3)
    return figure
