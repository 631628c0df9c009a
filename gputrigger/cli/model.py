"""`gputrigger model info` and `model export`."""

import json
from typing import Annotated

import typer

from . import display, options

app = typer.Typer(no_args_is_help=True, help="Describe and convert models.", rich_markup_mode=None)
Source = Annotated[str, typer.Argument(metavar="FILE|toy", help="gputrigger, CatBoost, XGBoost, LightGBM or Treelite.")]


@app.command()
def info(model: Source, as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False) -> None:
    """Check a model and describe it."""
    from ..models.generator import is_generator, load_generator
    from ..models.load import load_model

    described = (load_generator(model) if is_generator(model) else load_model(model)).info()
    if as_json:
        print(json.dumps(described, indent=1))
        return
    for key, value in described.items():
        items = [f"{name}: {item}" for name, item in value.items()] if isinstance(value, dict) else value
        text = (
            ", ".join(items)
            if isinstance(items, list)
            else {True: "yes", False: "no"}[value]
            if isinstance(value, bool)
            else value
        )
        display.say(f"{key.replace('_', ' '):20}{'none' if text in (None, '') else text}")


@app.command()
def export(
    model: Source,
    output: Annotated[str, typer.Option("--output", "-o", help="The file to write.")],
    format: Annotated[
        str | None,
        typer.Option(metavar="gputrigger|catboost|treelite", help="By default from the ending: .gtm, .json or .tl."),
    ] = None,
    features: options.Features = None,
    summary: Annotated[
        bool, typer.Option("--summary", help="Of a generator's members, keep one and their systematic width.")
    ] = False,
) -> None:
    """Convert a model. --features is recorded in it, so that `run` no longer needs the option."""
    from ..errors import SettingsError
    from ..io.atomic import protect_inputs
    from ..models.file import format_of
    from ..models.generator import is_generator, load_generator
    from ..models.load import load_model

    chosen = format or format_of(output)
    protect_inputs([output], [model])
    if summary or is_generator(model):
        generator = load_generator(model)
        if chosen != "gputrigger" or features:
            raise SettingsError("a generator has only gputrigger's format, and no feature set")
        (generator.summary() if summary else generator).save(output)
        display.say(f"Wrote {output}")
        return
    loaded = load_model(model)
    (loaded.with_features(features) if features else loaded).save(output, chosen)
    display.say(f"Wrote {output} in {chosen}'s format")
    if chosen != "gputrigger" and loaded.calibration is not None:
        display.say("That format has no place for the muDLL calibration")
    if chosen != "gputrigger" and loaded.classes is not None:
        display.say(f"That format holds the raw scores of {', '.join(loaded.classes.names)}, but not their calibration")
    if chosen == "treelite" and loaded.feature_names:
        display.say(f"It stores no feature names; its columns are {', '.join(loaded.feature_names)}")
