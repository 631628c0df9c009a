"""`gputrigger validate`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import display, options

if TYPE_CHECKING:
    from ..validation import Validation


def conclude(validation: "Validation") -> None:
    """Print the verdict, and exit with 1 on real disagreement."""
    checks, subject = validation.columns, f"{validation.backend} on {validation.n_events:,} events"
    for name, check in checks.items():
        if check.wrong:
            display.say(f"{name}: {check.first_wrong}")
    if not validation.passed:
        display.say(
            f"FAILED: {subject} disagrees with the reference in {sum(c.wrong for c in checks.values()):,} values"
        )
        raise typer.Exit(1)
    rounding = sum(check.rounding for check in checks.values())
    display.say(f"Passed: {subject} agrees with the reference; {rounding:,} values differ by rounding at an edge")


def validate(
    inputs: options.Inputs,
    backend: options.Backend = "auto",
    events: Annotated[
        int | None, typer.Option("--events", "-n", min=1, help="Stop after this many.  [default: all]")
    ] = None,
    threads: options.Threads = None,
    model: options.Model = None,
    features: options.Features = None,
    menu: options.Menu = "default",
    detector: options.Detector = None,
    columns: options.Columns = None,
    tree: options.Tree = None,
    skip_bad_events: options.SkipBadEvents = False,
) -> None:
    """Compare a back end with the float64 reference, column by column."""
    from ..io.events import SAMPLE_EVENTS, open_events
    from ..io.inputs import expand_inputs
    from ..trigger import Trigger
    from ..validation import validate

    trigger = Trigger(model, features, backend, threads, menu, detector, skip_bad_events)
    with display.progress("Validating") as progress:

        def batches() -> Iterator[Any]:
            done = 0
            for path in expand_inputs(inputs):
                with open_events(path, tree, columns, trigger.detector) as file:
                    total = events or done + file.source.n_entries
                    for batch, _ in file.read(trigger.plan(file.available, path).columns, SAMPLE_EVENTS):
                        yield batch[: total - done]
                        done = min(done + len(batch), total)
                        progress(done, total)
                        if done == events:
                            return

        validation = validate(batches(), trigger)
    rows = [(name, c.compared, c.rounding, c.wrong, f"{c.largest_error:.1e}") for name, c in validation.columns.items()]
    display.table(["column", "values", "rounding at an edge", "wrong", "largest error of the rest"], rows)
    conclude(validation)
