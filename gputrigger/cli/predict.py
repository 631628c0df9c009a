"""`gputrigger predict`."""

from typing import Annotated

from typer import Option

from . import display, options


def predict(
    table: options.Table,
    model: Annotated[str, Option(metavar="FILE|toy", help="Any model that `model info` reads.")],
    output: options.TableOutput,
    inputs: Annotated[
        str | None,
        Option(metavar="A,B,C", help="The columns or expressions, in the model's order.  [default: by name]"),
    ] = None,
    features: Annotated[
        str | None, Option(metavar="run2|run3", help="The trigger's feature set, for a model that names no features.")
    ] = None,
    name: Annotated[
        str | None, Option(help="The new column, or the prefix of several.  [default: score or prob]")
    ] = None,
    priors: Annotated[
        str | None, Option(metavar="CLASS=SHARE,...", help="In this table.  [default: as in the training sample]")
    ] = None,
    backend: options.Backend = "auto",
    threads: options.Threads = None,
    tree: options.Tree = None,
) -> None:
    """Copy a table with a model's scores, or its classes' probabilities."""
    from ..jobs.predict import predict_table

    columns = options.names(inputs) if inputs else None
    shares = options.pairs([priors], "--priors") if priors else None
    done = predict_table(
        table, model, output, columns, features, name, shares, backend=backend, threads=threads, tree=tree
    )
    display.say(f"Wrote {output}: {done.rows:,} rows with {', '.join(done.columns)}, on the back end {done.backend}")
