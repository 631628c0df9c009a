"""The page of `evaluate`."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .evaluation_tables import Numbers, evaluation_tables, range_text
from .figures import literal, panels
from .html import page, picture, table, tag

MOST_PANELS = 24


def _grid(count: int) -> tuple[Figure, list[Axes]]:
    columns = 2 if count in (2, 4) else min(count, 3)
    figure, grid = panels(-(-count // columns), columns, 3.4 if count > 1 else 5)
    for axes in grid.flat[count:]:
        axes.remove()
    return figure, list(grid.flat[:count])


def _curves(entries: list[Numbers], efficiency: float) -> Figure:
    figure, grid = _grid(len(entries))
    for axes, entry in zip(grid, entries, strict=True):
        lowest = 1.0
        for name, score in entry["scores"].items():
            kept, rejected = np.array([score["curve"]["efficiency"], score["curve"]["rejection"]])
            axes.plot(kept, rejected, label=f"{literal(name)}, AUC {score['auc']:.3f}", linewidth=1.2)
            lowest = min(lowest, rejected[kept <= max(0.98, efficiency)].min())
        axes.axvline(efficiency, color="0.5", linestyle=":", linewidth=1)
        title = f"{entry['signal']} against {entry['background'] or 'the rest'}"
        axes.set_title(literal(title + f"\n{range_text(entry)}" * bool(entry["range"])), fontsize=10)
        axes.set(xlabel="efficiency", ylabel="rejection", xlim=(min(0.5, efficiency - 0.1), 1))
        axes.set_ylim(max(lowest - 0.01, 0), 1 + 0.03 * (1.01 - lowest))
        axes.legend(frameon=False, fontsize=8, loc="lower left")
    return figure


def _trends(groups: list[list[Numbers]]) -> Figure:
    """1 - AUC by range, with a panel for each group of ranges."""
    figure, grid = _grid(len(groups))
    for axes, entries in zip(grid, groups, strict=True):
        low, high = np.array([entry["range"][1:] for entry in entries]).T
        for name in entries[0]["scores"]:
            area, error = np.array([[e["scores"][name][key] for key in ("auc", "auc_error")] for e in entries]).T
            axes.errorbar((low + high) / 2, 1 - area, error, (high - low) / 2, "o", ms=3, lw=1, label=literal(name))
        axes.set(title=literal(entries[0]["signal"]), xlabel=literal(entries[0]["range"][0]), ylabel="1 - AUC")
        axes.set(xscale="log" if 0 < 10 * low.min() < high.max() else "linear", ylim=(0, None))
    grid[0].legend(frameon=False, fontsize=8)
    return figure


def _body(numbers: Numbers) -> Iterator[str]:
    entries = [entry for entry in numbers["comparisons"] if entry["scores"]]
    weights = f", weighted by {numbers['weight']}" * bool(numbers["weight"])
    yield tag("p", f"{sum(entries[0]['rows']):,} rows of {numbers['table']}, labelled by {numbers['label']}{weights}.")
    for title, content, words in evaluation_tables(numbers):
        yield tag("h2", title) + table(content, "numbers" if words == 1 else "words")
    drawn = [e for e in entries if not numbers["classes"] or e["range"] is None][:MOST_PANELS]
    yield tag("h2", "ROC curves") + picture(_curves(drawn, numbers["efficiency"]), "ROC curves")
    groups: dict[tuple[str, str], list[Numbers]] = {}
    for entry in entries if numbers["classes"] else ():
        if entry["range"] and np.isfinite(entry["range"][1:]).all():
            groups.setdefault((entry["range"][0], entry["signal"]), []).append(entry)
    if groups:
        figure = _trends(list(groups.values())[:MOST_PANELS])
        yield tag("h2", "One class against the rest, by range") + picture(figure, "1 - AUC by range")


def render(numbers: Numbers) -> str:
    return page("Evaluation of scores", _body(numbers))
