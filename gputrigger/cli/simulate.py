"""`gputrigger simulate`."""

from collections.abc import Iterator
from typing import Annotated, Any

from typer import Option

from ..defaults import BACKGROUND_MUONS, PURITY
from ..errors import SettingsError
from . import display, options

SAMPLES = """minbias; jpsi adds a J/psi to two muons to each event; calibration adds probes of three species, and
calibration-muons, calibration-pions or calibration-protons of one. rich and global-pid are tables of tracks."""


def simulate(
    events: Annotated[int, Option("--events", "-n", min=0, help="How many; for a table, its rows.")],
    output: Annotated[str, Option("--output", "-o", help="A .root or .parquet file; for a table, also .csv.")],
    conditions: Annotated[str, Option(metavar="run2|run3", help="The occupancy.")] = "run3",
    sample: Annotated[str, Option(metavar="NAME", help=SAMPLES)] = "minbias",
    seed: Annotated[int, Option(min=0, help="Also the run number.")] = 0,
    purity: Annotated[float, Option(min=0, max=1, help="The share of probes that come from their decay.")] = PURITY,
    background_muons: Annotated[
        float, Option(min=0, max=1, help="The share of muons among the other probes.")
    ] = BACKGROUND_MUONS,
    detector: options.Detector = None,
) -> None:
    """Write toy events, or a table of toy tracks."""
    from ..io.atomic import protect_inputs
    from ..io.writers import write_events
    from ..simulation.generator import simulate_batches

    protect_inputs([output], [detector])
    if sample in ("rich", "global-pid"):
        from ..io.tables import write_pieces
        from ..simulation.pid_table import pid_tables
        from ..simulation.rich import rich_table

        if detector:
            raise SettingsError(f"the table '{sample}' takes no --detector")
        write_pieces([rich_table(events, seed)] if sample == "rich" else pid_tables(events, seed, conditions), output)
        display.say(f"Wrote {events:,} tracks to {output}")
        return
    shares: dict[str, Any] = {"purity": purity, "background_muons": background_muons}
    with display.progress("Simulating") as progress:

        def batches() -> Iterator[Any]:
            for batch in simulate_batches(events, conditions, sample, seed, **shares, detector=detector):
                yield batch
                progress(batch.first_entry + len(batch), events)

        write_events(batches(), output)
    display.say(f"Wrote {events:,} {sample} events in {conditions} conditions to {output}")
