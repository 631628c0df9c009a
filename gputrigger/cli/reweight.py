"""`gputrigger reweight`."""

from typing import Annotated

from typer import Option

from . import display, options


def reweight(
    table: options.Table,
    to: Annotated[str, Option(metavar="TABLE", help="The sample whose distribution is wanted.")],
    on: Annotated[str, Option(metavar="A,B,C", help="The columns or expressions to match, such as P,PT,nTracks.")],
    output: options.TableOutput,
    weight: options.Weight = None,
    to_weight: options.Weight = None,
    seed: options.Seed = 0,
    tree: options.Tree = None,
    to_tree: options.Tree = None,
) -> None:
    """Add the column kin_weight, a factor that gives the table another sample's distribution."""
    from ..training import reweight_table

    variables = options.names(on)
    left = reweight_table(table, to, variables, output, weight, to_weight, seed=seed, tree=tree, reference_tree=to_tree)
    display.say(f"Wrote {output}; with kin_weight it has {left:.0%} of its effective rows")
