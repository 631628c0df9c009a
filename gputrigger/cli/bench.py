"""`gputrigger bench`."""

from pathlib import Path
from typing import Annotated

import typer

from ..units import with_prefix
from . import display


def bench(
    backend: Annotated[
        str, typer.Option(metavar="auto|cpu|cuda", help="auto measures the CPU, and the GPU if there is one.")
    ] = "auto",
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="chain|trees|fastsim|transfer|files", help="Run this part; may be repeated."),
    ] = None,
    scale: Annotated[float, typer.Option(help="Multiplies the sizes of the inputs; 0.1 gives a first look.")] = 1.0,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For bench.json and bench.png.")] = Path("gputrigger-bench"),
) -> None:
    """Measure this machine, beside the peers that are installed."""
    from ..bench.suite import machine, plan_parts, save

    parts, rows = plan_parts(backend, only or [], scale), []
    described = machine()
    display.say(
        f"CPU: {described['cpu']}, {described['cpu_backend']}\nGPU: {described['gpu'] or 'none, so not measured'}"
    )
    for part in parts:
        with display.progress("Measuring"):
            measured = list(part())
        cells = [
            (
                f"{row.section}: {row.work}"
                * (i == 0 or (row.section, row.work) != (measured[i - 1].section, measured[i - 1].work)),
                row.contender,
                with_prefix(row.seconds, "s") if row.seconds else "not measured",
                f"{with_prefix(row.rate, '')} {row.unit}/s" if row.rate else "",
                f"{row.ratio:.2f}" if row.ratio else "",
            )
            for i, row in enumerate(measured)
        ]
        display.table(["work", "contender", "time", "rate", "to the first"], cells, left=2)
        for contender, status in {row.contender: row.status for row in measured if not row.rate}.items():
            display.say(f"{contender}: {status}")
        rows += measured
    display.say(f"Wrote {' and '.join(map(str, save(rows, out)))}")
    if any(row.status == "wrong answers" for row in rows):
        raise typer.Exit(1)
