"""`gputrigger sweights`."""

from typing import Annotated

from typer import Option

from . import display, options


def sweights(
    table: options.Table,
    mass: Annotated[str, Option(metavar="COLUMN", help="The column to fit, or an expression.")],
    output: options.TableOutput,
    peak: options.Peak = "auto",
    background: options.Background = "auto",
    mass_range: Annotated[
        str | None, Option("--range", metavar="LOW,HIGH", help="Rows outside get weight 0.  [default: all rows]")
    ] = None,
    plot: Annotated[
        str | None, Option(metavar="FILE|none", help="A .png, .pdf or .svg file.  [default: OUTPUT_fit.png]")
    ] = None,
    tree: options.Tree = None,
) -> None:
    """Fit a mass peak, and add the columns sweight, density_signal and density_background."""
    from ..jobs.sweights import add_sweights, plot_beside

    limits = options.numbers(mass_range, "--range") if mass_range else None
    picture = None if plot == "none" else plot or plot_beside(output)
    fit = add_sweights(table, mass, output, peak, background, limits, picture, tree)
    summary = fit.summary()
    display.say(
        f"{fit.peak} over {fit.background}, on {summary['rows']:,} of {len(fit.sweights):,} rows: "
        f"chi2 / ndof = {summary['chi2']:.1f} / {summary['ndof']}"
    )
    rows = [(name, f"{value:.6g}", f"{fit.errors[name]:.2g}") for name, value in fit.values.items()]
    display.table(["parameter", "value", "error"], rows)
    display.say(f"Wrote {output}" + f" and {picture}" * bool(picture))
