"""sWeights for a table."""

from pathlib import Path
from typing import Any

from ..errors import FitError
from ..io.atomic import protect_inputs
from ..io.tables import open_table
from ..report.figures import picture_format, save_figure
from ..report.fit_plot import fit_plot
from ..settings import PathLike
from ..stats.massfit import MassFit, fit_mass


def plot_beside(output: PathLike) -> Path:
    return Path(output).with_name(f"{Path(Path(output).name.removesuffix('.gz')).stem}_fit.png")


def add_sweights(
    table: Any,
    mass: str,
    output: PathLike,
    peak: str = "auto",
    background: str = "auto",
    mass_range: tuple[float, float] | None = None,
    plot: PathLike | None = None,
    tree: str | None = None,
) -> MassFit:
    """Fit a column with `stats.fit_mass`, and copy the table with `sweight`, `density_signal` and `density_background`.

    plot: a .png, .pdf or .svg file for the fit and its pulls.
    """
    with open_table(table, tree) as opened:
        opened.check_output(output)
        if plot is not None:
            picture_format(plot)
            protect_inputs([plot], [opened.name])
        try:
            fit = fit_mass(opened.read([mass])[mass], peak, background, mass_range)
        except FitError as error:
            raise FitError(f"{opened.name}: {mass}: {error}") from None
        signal, rest = fit.densities.T.copy()
        opened.add(output, {"sweight": fit.sweights, "density_signal": signal, "density_background": rest})
    if plot is not None:
        save_figure(fit_plot(fit, mass), plot)
    return fit
