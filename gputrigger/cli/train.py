"""`gputrigger train` for the classifiers."""

from typing import Annotated, Any

import typer
from typer import Option

from . import display, evaluate, options

app = typer.Typer(no_args_is_help=True, help="Train a model that the kernels run.", rich_markup_mode=None)


@app.command()
def muon_id(
    inputs: options.Inputs,
    output: options.ModelOutput,
    labels: Annotated[
        str, Option(metavar="auto|sweights|mass|labels|truth", help="auto takes the first that the input has.")
    ] = "auto",
    loss: Annotated[
        str, Option(metavar="constrained-mse|likelihood|ignore", help="For each sample against its background.")
    ] = "constrained-mse",
    peak: options.Peak = "auto",
    background: options.Background = "auto",
    reweight: Annotated[
        str, Option(metavar="p,pt,n_hits,n_tracks|none", help="Where the background must match the muons.")
    ] = "p,pt",
    features: Annotated[str, Option(metavar="run2|run3", help="The feature set.")] = "run3",
    chi2: Annotated[bool, Option(help="Whether run3's chi2 is an input.")] = True,
    trees: Annotated[int, Option(help="How many.")] = 570,
    depth: Annotated[int, Option(help="Of each tree.")] = 6,
    learning_rate: Annotated[float | None, Option(help="[default: sized to the sample]")] = None,
    folds: Annotated[int, Option(help="Of the cross-validation, split by event.")] = 5,
    seed: options.Seed = 0,
    scores: Annotated[
        str | None,
        Option(metavar="TABLE", help="Write each track's out-of-fold scores, also of a model without the chi2."),
    ] = None,
    plots: Annotated[str | None, Option(metavar="DIR", help="Draw the mass fits into this folder.")] = None,
    backend: options.Backend = "auto",
    threads: options.Threads = None,
    detector: options.Detector = None,
    columns: options.Columns = None,
    tree: options.Tree = None,
    skip_bad_events: Annotated[
        bool, Option("--skip-bad-events", help="Leave out events with impossible values.")
    ] = False,
) -> None:
    """Train the trigger's model and calibrate muDLL, on truth or on background-subtracted samples."""
    settings = {name: value for name, value in locals().items() if name not in ("inputs", "output", "scores", "plots")}
    settings |= {"loss": loss.replace("-", "_"), "reweight": [] if reweight == "none" else options.names(reweight)}
    from pathlib import Path

    from ..io.inputs import expand_inputs
    from ..io.tables import write_table
    from ..io.writers import format_of
    from ..training import train_muon_id
    from ..training.outputs import check_model_output

    files = expand_inputs(inputs)
    check_model_output(output, [scores, plots and Path(plots, "muon_fit.png")], [*files, *inputs, detector, columns])
    if scores:
        format_of(scores, table=True)
    with display.stages() as progress:
        trained = train_muon_id(files, compare=bool(scores), progress=progress, **settings)
    trained.model.save(output)
    if scores:
        write_table(trained.tracks, scores)
    notes = trained.model.notes
    display.say(f"Labels: {notes['settings']['labels']}")
    for name, count in notes["tracks"].items():
        fit = trained.fits.get(name)
        shapes = f", {fit.values['signal'] / count:.1%} signal by a {fit.peak} over {fit.background}" if fit else ""
        display.say(f"{name}: {count:,} IsMuon tracks{shapes}")
        if fit and plots:
            from ..report.figures import save_figure
            from ..report.fit_plot import fit_plot

            save_figure(fit_plot(fit, f"{name}: mass"), Path(plots, f"{name}_fit.png".replace(" ", "_")))
    display.say(f"Out of fold, in {folds} folds:")
    evaluate.show(trained.evaluation)
    display.say(f"Wrote {' and '.join(filter(None, [output, scores]))}")


@app.command()
def global_pid(
    table: options.Table,
    label: Annotated[str, Option(metavar="COLUMN", help="Each row's class, as a word or a number.")],
    output: options.ModelOutput,
    method: Annotated[
        str, Option(metavar="catboost|deep|probnn|likelihoods", help="The last two are baselines.")
    ] = "catboost",
    inputs: Annotated[
        str | None, Option(metavar="A,B,C", help="Columns or expressions.  [default: all that measure a track]")
    ] = None,
    weight: options.Weight = None,
    search: Annotated[int, Option(min=0, help="Further tries, with random values of the settings not given.")] = 0,
    likelihood: Annotated[
        list[str] | None, Option(metavar="CLASS=EXPR", help="A class's summed log-likelihood; may be repeated.")
    ] = None,
    trees: Annotated[int | None, Option(help="Per class.  [default: 500]")] = None,
    depth: Annotated[int | None, Option(help="Of each tree.  [default: 6]")] = None,
    hidden: Annotated[str | None, Option(metavar="N,N", help="A network's hidden layers.")] = None,
    epochs: Annotated[int | None, Option(help="Of a network.  [default: 12 for deep, 20 for probnn]")] = None,
    learning_rate: Annotated[float | None, Option(help="[default: by method and sample]")] = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    tree: options.Tree = None,
) -> None:
    """Train a classifier of particle species, or of any labelled table, whose probabilities `predict` writes."""
    from ..training import train_global_pid
    from ..training.outputs import check_model_output

    check_model_output(output, [], [table])
    settings: dict[str, Any] = {"trees": trees, "depth": depth, "epochs": epochs, "learning_rate": learning_rate}
    settings |= {
        "hidden": hidden and options.names(hidden),
        "likelihoods": options.pairs(likelihood or [], "--likelihood"),
    }
    settings |= {"search": search, "seed": seed, "threads": threads, "tree": tree}
    with display.stages() as progress:
        columns = options.names(inputs) if inputs else None
        trained = train_global_pid(table, label, columns, weight, method, progress=progress, **settings)
    trained.model.save(output)
    notes = trained.model.notes
    display.say(f"Inputs: {', '.join(trained.model.feature_names or ())}")
    if notes["left_out"]:
        display.say(f"Left out: {', '.join(f'{name} ({reason})' for name, reason in notes['left_out'].items())}")
    if search:
        display.table(list(notes["tries"][0]), [list(attempt.values()) for attempt in notes["tries"]], left=0)
    display.say("On the held-out fifth of the rows:")
    evaluate.show(trained.evaluation)
    display.say(f"Wrote {output}")
