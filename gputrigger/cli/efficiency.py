"""`gputrigger efficiency`."""

from typing import Annotated

from typer import Option

from ..errors import SettingsError
from . import display, options


def efficiency(
    table: options.Table,
    cut: Annotated[str | None, Option(metavar="EXPR", help="The selection to measure.")] = None,
    bins: Annotated[list[str] | None, Option(metavar="NAME=E0,E1,...", help="An axis; may be repeated.")] = None,
    weight: options.Weight = None,
    output: Annotated[
        str | None,
        Option("--output", "-o", help="The .root file of histograms; with --apply, a copy of TABLE with efficiencies."),
    ] = None,
    apply: Annotated[
        str | None, Option(metavar="FILE.root", help="Look TABLE's rows up in an earlier output, and average.")
    ] = None,
    column: Annotated[
        list[str] | None, Option(metavar="AXIS=COLUMN", help="With --apply: TABLE's name or expression for an axis.")
    ] = None,
    tree: options.Tree = None,
) -> None:
    """Measure a cut's weighted efficiency in bins, or apply such a table to another sample."""
    import numpy as np

    from ..io.atomic import protect_inputs
    from ..jobs.efficiency import EfficiencyTable
    from ..stats.bins import parse_bins

    protect_inputs([output] if output else [], [table, apply])
    if apply and not (cut or bins):
        mean = EfficiencyTable.load(apply).apply(table, output, weight, options.pairs(column or [], "--column"), tree)
        display.say(f"Efficiency {mean.value:.5f} ± {mean.error:.5f} over {mean.rows:,} rows")
        display.say(f"Left out: {mean.outside:,} rows outside the bins, and {mean.in_empty_bins:,} in empty ones")
    elif cut and bins and output and not (apply or column):
        made = EfficiencyTable.measure(table, cut, parse_bins(bins), weight, tree)
        made.save(output)
        values, total = made.efficiency.values, made.total.values.sum()
        display.say(f"Efficiency {made.passing.values.sum() / (total or np.nan):.5f} over all bins")
        display.say(
            f"{made.notes['outside']:,} of {made.notes['rows']:,} rows lie outside the bins. Of {values.size:,} bins, "
            f"{np.isnan(values).sum():,} are empty and {((values < 0) | (values > 1)).sum():,} lie outside 0..1"
        )
    else:
        raise SettingsError("give --cut, --bins and -o to make a table, or else --apply to use one")
    if output:
        display.say(f"Wrote {output}")
