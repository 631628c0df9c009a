"""`gputrigger train fastsim`."""

from typing import Annotated, Any

from typer import Context, Option

from . import display, options


def _setting(help: str, default: object = "by the preset", metavar: str | None = None) -> Any:
    return Option(metavar=metavar, help=f"{help}  [default: {default}]")


def train_fastsim(
    context: Context,
    table: options.Table,
    inputs: Annotated[str, Option(metavar="A,B,C", help="The columns or expressions that a sample depends on.")],
    targets: Annotated[str, Option(metavar="D,E", help="The columns to generate.")],
    output: options.ModelOutput,
    weight: options.Weight = None,
    by: Annotated[str | None, Option(metavar="COLUMN", help="The species: each value gets its own generator.")] = None,
    preset: Annotated[
        str | None, _setting("auto follows the data's size; thesis is 10 x 128.", "auto", "auto|thesis")
    ] = None,
    loss: Annotated[str | None, _setting("The kind of GAN.", "cramer", "cramer|wgan|classic")] = None,
    uncertainty: Annotated[
        str | None, _setting("Train members that give a band.", "none", "none|ensemble|dropout|structured-dropout")
    ] = None,
    members: Annotated[int | None, _setting("How many.", "5, or 16 with dropout")] = None,
    scan: Annotated[
        str,
        Option(metavar="A,B", help="Train only on the half that is low in these inputs, for an extrapolation scan."),
    ] = "",
    steps: Annotated[int | None, _setting("Of each generator.")] = None,
    layers: Annotated[int | None, _setting("Hidden layers, of the generator and of the critic.")] = None,
    width: Annotated[int | None, _setting("Of each hidden layer.")] = None,
    latent: Annotated[int | None, _setting("Random numbers per row.")] = None,
    batch: Annotated[int | None, _setting("Rows per step.")] = None,
    learning_rate: Annotated[float | None, _setting("At the first step.")] = None,
    changes: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="Any other setting of docs/fastsim.md.")
    ] = None,
    seed: options.Seed = 0,
    device: Annotated[str, Option(metavar="auto|cpu|cuda", help="auto takes the GPU where there is one.")] = "auto",
    threads: Annotated[int | None, _setting("CPU threads.", "one, and more for wide networks")] = None,
    restart: Annotated[bool, Option("--restart", help="Discard the checkpoint of an unfinished training.")] = False,
    tree: options.Tree = None,
) -> None:
    """Train a conditional GAN that generates the targets. After an interruption, the same command goes on."""
    from ..errors import SettingsError
    from ..fastsim.recipe import Recipe
    from ..settings import parse
    from ..training.fastsim import train_fastsim as train

    given = {name: value for name, value in context.params.items() if name in Recipe.model_fields and value is not None}
    others = {name.replace("-", "_"): value for name, value in options.pairs(changes or [], "--set").items()}
    if twice := given.keys() & others.keys():
        raise SettingsError(f"--set {min(twice)}: its own option already sets that")
    recipe = parse(Recipe, given | others, "training")
    with display.progress("Training") as progress:
        generator = train(
            *(table, options.names(inputs), options.names(targets), output),
            weight=weight,
            by=by,
            scan=options.names(scan),
            tree=tree,
            device=device,
            threads=threads,
            restart=restart,
            progress=progress,
            say=display.say,
            **recipe.model_dump(),
        )
    trained = generator.notes["species"].items()
    display.table(
        ["species", "rows", "steps", "step kept", "held-out score"],
        [
            [name, x["rows"], x["steps"], ", ".join(map(str, x["kept_steps"])), x["held_out_score"]]
            for name, x in trained
        ],
    )
    display.say(f"Wrote {output}. Judge it on other rows with `gputrigger fastsim-report`")
