"""`gputrigger evaluate`."""

from typing import Annotated, Any

from typer import Argument, Option

from . import display, options


def show(numbers: dict[str, Any]) -> None:
    from ..report.evaluation_tables import evaluation_tables

    for title, content, words in evaluation_tables(numbers):
        display.say(title)
        display.table(*content, left=words)


def evaluate(
    table: options.Table,
    label: Annotated[str, Option(metavar="COLUMN", help="1 for signal and 0 for background, or any classes.")],
    more_scores: Annotated[list[str] | None, Argument(hidden=True, metavar="")] = None,
    score: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN...",
            help="Higher for signal, as in -chi2. For many classes, the prefix of their columns.  [default: prob]",
        ),
    ] = None,
    weight: options.Weight = None,
    by: Annotated[str | None, Option(metavar="COLUMN", help="Also compare with each kind of background.")] = None,
    bins: Annotated[list[str] | None, Option(metavar="NAME=E0,E1,...", help="Also compare in these ranges.")] = None,
    cut: Annotated[str | None, Option(metavar="EXPR", help="The rows to use.")] = None,
    signal: Annotated[str | None, Option(metavar="VALUE", help="The signal's label, where that is not 1.")] = None,
    efficiency: Annotated[float, Option(help="At which to quote the rejection.")] = 0.9,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="HTML", help="A page with the curves, and its numbers as JSON.")
    ] = None,
    tree: options.Tree = None,
) -> None:
    """Compare scores by ROC curve, AUC and rejection, under weights of either sign."""
    from ..jobs.evaluate import evaluate
    from ..stats.bins import parse_bins

    scores = options.names(*(score or ()), *(more_scores or ()))
    settings: dict[str, Any] = {"by": by, "cut": cut, "signal": signal, "efficiency": efficiency, "tree": tree}
    show(evaluate(table, label, scores, weight, bins=parse_bins(bins) if bins else None, output=output, **settings))
    if output:
        display.say(f"Wrote {output}, and its numbers beside it as JSON")
