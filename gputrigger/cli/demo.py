"""`gputrigger demo`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from . import display, options, report, validate

SCORE_LINE = {"track": "score > 1 and pt > 1000"}
CHECKED_EVENTS = 300


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the events, the outputs and the report.")] = Path(
        "gputrigger-demo"
    ),
    events: Annotated[
        int, typer.Option("--events", "-n", min=100, help="Minimum-bias events; the signal has a quarter as many.")
    ] = 40_000,
    backend: options.Backend = "auto",
) -> None:
    """Simulate events, trigger them, validate the result and write a report."""
    import gputrigger as gt

    trigger = gt.Trigger("toy", backend=backend, menu=gt.Menu.default().with_line("ToyScoreMuon", **SCORE_LINE))
    display.say(f"Back end: {trigger.backend.name} ({trigger.backend.device}); the first run compiles its kernels")
    samples = {"minbias": gt.simulate(events, seed=1), "jpsi": gt.simulate(events // 4, sample="jpsi", seed=2)}
    for name, batch in samples.items():
        gt.write_events(batch, out / f"{name}.root")
        gt.run_files(out / f"{name}.root", out / f"{name}_out.root", **trigger.options(), backend=backend)
    display.say(f"Simulated and triggered {events:,} minimum-bias and {events // 4:,} J/psi events in Run 3 conditions")
    validate.conclude(gt.validate([batch[:CHECKED_EVENTS] for batch in samples.values()], trigger))

    trigger.run(samples["minbias"])
    start = time.perf_counter()
    trigger.run(samples["minbias"])
    display.say(
        f"Throughput: {events / (time.perf_counter() - start):,.0f} events/s for the whole chain, from host memory"
    )

    page = out / "report.html"
    numbers = gt.make_report(
        page, minbias=out / "minbias_out.root", signal=out / "jpsi_out.root", scan="ToyScoreMuon:score"
    )
    muons, others = (
        numbers["signal"]["identification"]["efficiency"],
        numbers["minbias"]["identification"]["misidentification"],
    )
    display.say(
        f"IsMuon above 3 GeV: efficiency {muons['all']['value']:.1%} for muons, the chambers' acceptance included; "
        f"misidentification {others['all']['value']:.1%}"
    )
    report.show(numbers, str(page))
