"""`gputrigger run`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from ..defaults import BATCH_EVENTS
from . import display, options

if TYPE_CHECKING:
    from ..jobs.summary import Summary


def show(summary: "Summary") -> None:
    counts = summary.counts
    valid = counts["events"] - counts["invalid"]
    for backend in sorted(summary.backends):
        display.say(f"Back end: {backend}")
    speed = f", {counts['events'] / summary.seconds:,.0f} events/s with reading and writing" * (not summary.skipped)
    display.say(f"{counts['events']:,} events in {summary.seconds:.1f} s{speed}")
    display.say(f"{counts['muons']:,} of {counts['tracks']:,} tracks pass IsMuon")
    if counts["invalid"]:
        display.say(f"{counts['invalid']:,} bad events were skipped; event_valid marks them")
    if lines := {name.removeprefix("line_"): count for name, count in counts.items() if name.startswith("line_")}:
        rows = (*lines.items(), ("any line", counts["accepted"]))
        display.table(
            ["line", "events", "share, unweighted"], [(name, n, f"{n / max(valid, 1):.3%}") for name, n in rows]
        )
    for name, reason in summary.left_out.items():
        display.say(f"Left out {name}: {reason}")
    if summary.skipped:
        display.say(f"Skipped {len(summary.skipped):,} input(s) that an earlier run had finished")
    if summary.written:
        display.say(f"Wrote {summary.written[0] if len(summary.written) == 1 else f'{len(summary.written):,} files'}")


def run(
    inputs: options.Inputs,
    output: Annotated[
        str, Option("--output", "-o", help="A .root or .parquet file, or a folder for a file per input.")
    ],
    backend: options.Backend = "auto",
    threads: options.Threads = None,
    batch_events: options.BatchEvents = BATCH_EVENTS,
    model: options.Model = None,
    features: options.Features = None,
    menu: options.Menu = "default",
    detector: options.Detector = None,
    columns: options.Columns = None,
    tree: options.Tree = None,
    skip_bad_events: options.SkipBadEvents = False,
    only_accepted: Annotated[
        bool, Option("--only-accepted", help="Write a skim: accepted events, with the input's columns.")
    ] = False,
    format: Annotated[str, Option(metavar="root|parquet", help="Of the files in an output folder.")] = "root",
    workers: Annotated[
        int | None, Option(min=1, help="Share the files among a local Dask cluster of this size.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Share the files among a running Dask cluster.")
    ] = None,
) -> None:
    """Run the trigger over event files, and write one entry per event."""
    arguments = dict(locals())
    from ..jobs.run import run_files
    from ..jobs.summary import FailedInputs

    try:
        with display.progress("Triggering") as progress:
            summary = run_files(**arguments, progress=progress)
    except FailedInputs as error:
        show(error.summary)
        raise
    show(summary)
