"""The toy RICH beside LHCb's measured efficiencies: `python benchmarks/rich_efficiencies.py TABLES rich.png`.

TABLES is the folder `tables` of the test data. Each measured bin gets toy tracks spread evenly over it.
"""

import sys
from pathlib import Path

import numpy as np

from gputrigger.report.figures import panels, save_figure
from gputrigger.simulation.particles import KAON, PION
from gputrigger.simulation.rich import rich_response, rich_table

TRACKS_PER_BIN, FEWEST_MEASURED = 400, 3000
MEASURED = {
    "kaons, DLLk > 5": (KAON, "lhcb_2024_kaons_dllk_above_5.npz"),
    "pions, DLLk < 5": (PION, "lhcb_2024_pions_dllk_below_5.npz"),
}


def toy_efficiency(species: int, p_edges: np.ndarray, eta_edges: np.ndarray) -> np.ndarray:
    rng, shape = np.random.default_rng(0), (len(p_edges) - 1, len(eta_edges) - 1, TRACKS_PER_BIN)
    p = rng.uniform(p_edges[:-1, None, None], p_edges[1:, None, None], shape)
    eta = rng.uniform(eta_edges[:-1, None], eta_edges[1:, None], shape)
    n_tracks = rng.choice(rich_table(2000)["nTracks"], p.size)
    as_kaon = rich_response(rng, species, p.ravel(), eta.ravel(), n_tracks)["RichDLLk"].reshape(shape) > 5
    return (as_kaon == (species == KAON)).mean(axis=2)


def main(folder: Path, picture: Path) -> None:
    figure, grid = panels(2, 3, sharex=True, sharey="row")
    for row, (title, (species, name)) in zip(grid, MEASURED.items(), strict=True):
        table = np.load(folder / name)
        p, eta, measured = table["edges_P"], table["edges_ETA"], np.nan_to_num(table["eff"])
        weight, toy = np.where(table["total"] > FEWEST_MEASURED, table["total"], 0), toy_efficiency(species, p, eta)
        overall = [np.average(values, weights=weight) for values in (toy, measured, abs(toy - measured))]
        print("{}: toy {:.3f}, measured {:.3f}, mean difference in a bin {:.3f}".format(title, *overall))
        for axes, first in zip(row, (0, 3, 6), strict=True):
            own = weight[:, first : first + 3]
            for values, style, label in ((measured, "o", "LHCb, 2024"), (toy, "-", "toy")):
                with np.errstate(invalid="ignore"):
                    mean = (values[:, first : first + 3] * own).sum(axis=1) / own.sum(axis=1)
                axes.plot((p[1:] + p[:-1]) / 2000, mean, style, markersize=3, label=label)
            axes.set(xscale="log", title=f"{title}, eta {eta[first]} to {eta[first + 3]}")
        row[0].set_ylabel("efficiency")
    for axes in grid[-1]:
        axes.set_xlabel("p [GeV]")
    grid[0, 0].legend(frameon=False)
    save_figure(figure, picture)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
