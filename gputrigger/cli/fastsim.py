"""`gputrigger fastsim` and `fastsim-report`."""

from typing import Annotated

from typer import Option

from . import display, options

TensorCores = Annotated[
    bool, Option("--tensor-cores", help="Multiply in float16: faster on a GPU, and imitated by the reference.")
]
Seed = Annotated[int, Option(min=0, max=2**63 - 1, help="With a row's number, it fixes the row's random numbers.")]


def fastsim(
    table: options.Table,
    model: Annotated[
        list[str], Option(metavar="FILE", help="A generator. Repeat it for generators that read one another's targets.")
    ],
    output: options.TableOutput,
    seed: Seed = 0,
    members: Annotated[
        bool, Option("--members", help="Also write each member's sample, as <target>_member<k>.")
    ] = False,
    first_row: Annotated[
        int, Option(min=0, help="The first row's number, where the table is a part of a larger one.")
    ] = 0,
    backend: options.Backend = "auto",
    threads: options.Threads = None,
    tensor_cores: TensorCores = False,
    tree: options.Tree = None,
) -> None:
    """Copy a table, with a generator's targets added or replaced."""
    from ..backends import choose_backend
    from ..fastsim.chain import OUTSIDE
    from ..fastsim.sampling import sample_table

    chosen = choose_backend(backend, threads)
    how = {"backend": backend, "threads": threads, "members": members, "tensor_cores": tensor_cores}
    with display.progress("Sampling"):
        rows, outside, columns = sample_table(table, model, output, seed, tree=tree, first_row=first_row, **how)
    shown = ", ".join(columns[:12]) + f" and {len(columns) - 12} more" * (len(columns) > 12)
    display.say(f"Back end: {chosen.name}\nWrote {rows:,} rows to {output}, with {shown}")
    if outside:
        display.say(f"{outside:,} of them lie outside the training range, where {OUTSIDE} is true: do not trust those")


def fastsim_report(
    table: options.Table,
    model: Annotated[str, Option(metavar="FILE", help="A generator that was trained on other rows.")],
    output: Annotated[str, Option("--output", "-o", help="An .html file; the numbers go beside it as JSON.")],
    weight: Annotated[
        str | None, Option(metavar="COLUMN", help="Each row's weight; 1 for none.  [default: that of the training]")
    ] = None,
    axes: Annotated[str, Option(metavar="A,B", help="The columns to bin in.  [default: the first two inputs]")] = "",
    pair: Annotated[
        list[str] | None,
        Option(metavar="SIGNAL,BACKGROUND,TARGET", help="Two species whose AUC to compare; may be repeated."),
    ] = None,
    seed: options.Seed = 0,
    backend: options.Backend = "auto",
    threads: options.Threads = None,
    tensor_cores: TensorCores = False,
    tree: options.Tree = None,
) -> None:
    """Compare a generator with real rows."""
    from ..fastsim import page, quality

    with display.progress("Comparing"):
        numbers = quality.fastsim_report(
            *(table, model, output),
            weight=weight,
            axes=options.names(axes),
            pairs=[options.names(text) for text in pair or ()],
            seed=seed,
            tree=tree,
            backend=backend,
            threads=threads,
            tensor_cores=tensor_cores,
        )
    display.say("\n".join(page.remarks(numbers)))
    display.table(*page.species_table(numbers))
    display.table(*page.ks_table(numbers), left=2)
    if numbers["model"]["members"] > 1:
        display.table(*page.coverage_table(numbers["bands"]))
    display.say("\n".join([*map(page.auc_sentence, numbers["auc"]), f"Wrote {output}"]))
