"""The command line: thin commands over the Python interface, which import it only when they run."""

import signal
import sys
from typing import Annotated

import typer

from ..errors import GputriggerError
from ..version import __version__
from . import (
    bench,
    demo,
    efficiency,
    evaluate,
    fastsim,
    model,
    predict,
    report,
    reweight,
    run,
    simulate,
    sweights,
    train,
    train_fastsim,
    validate,
)

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (demo.demo, simulate.simulate, run.run, validate.validate, bench.bench):
    app.command()(command)
app.command(context_settings=report.SETTINGS)(report.report)
for on_tables in (predict.predict, evaluate.evaluate, sweights.sweights, reweight.reweight, efficiency.efficiency):
    app.command()(on_tables)
app.command()(fastsim.fastsim)
app.command()(fastsim.fastsim_report)
train.app.command("fastsim")(train_fastsim.train_fastsim)
app.add_typer(train.app, name="train")
app.add_typer(model.app, name="model")


def _version(asked: bool) -> None:
    if asked:
        print(f"gputrigger {__version__}")
        raise typer.Exit


@app.callback()
def _root(_: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False) -> None:
    """A GPU-first emulator of LHCb's muon trigger. Units are mm and MeV."""


def main() -> None:
    # A batch system's request to stop unwinds the stack, which removes unfinished outputs.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="gputrigger")
    except GputriggerError as error:
        sys.exit(f"error: {error}")
    except MemoryError as error:
        sys.exit(f"error: out of memory ({error}); `run` needs less with a smaller --batch-events")
