"""`gputrigger simulate`."""

from collections.abc import Iterator
from typing import Annotated, Any

from typer import Option

from . import display, options


def simulate(
    events: Annotated[int, Option("--events", "-n", min=0, help="How many.")],
    output: Annotated[str, Option("--output", "-o", help="A .root or .parquet file.")],
    conditions: Annotated[str, Option(metavar="run2|run3", help="The occupancy.")] = "run3",
    sample: Annotated[
        str, Option(metavar="minbias|jpsi", help="jpsi adds a J/psi to two muons to each event.")
    ] = "minbias",
    seed: Annotated[int, Option(min=0, help="Also the run number.")] = 0,
    detector: options.Detector = None,
) -> None:
    """Write toy events."""
    from ..io.atomic import protect_inputs
    from ..io.writers import write_events
    from ..simulation.generator import simulate_batches

    protect_inputs([output], [detector])
    with display.progress("Simulating") as progress:

        def batches() -> Iterator[Any]:
            for batch in simulate_batches(events, conditions, sample, seed, detector=detector):
                yield batch
                progress(batch.first_entry + len(batch), events)

        write_events(batches(), output)
    display.say(f"Wrote {events:,} {sample} events in {conditions} conditions to {output}")
