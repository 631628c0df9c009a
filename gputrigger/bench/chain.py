"""The whole chain and its stages: Run 3 events, the default menu, and the toy model's 570 trees of depth 6."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np

from ..arrays import to_host
from ..backends import cuda_runtime, usable_cores
from ..events import EventBatch, concatenate
from ..result import Result
from ..simulation.generator import simulate
from ..trigger import Trigger
from .direct import direct_baseline
from .timing import Contender, Row, Run, Timer

SAMPLE_EVENTS, CHECKED_EVENTS = 40_000, 200
CPU_EVENTS, DEVICE_EVENTS, HOST_EVENTS = 80_000, 1_000_000, 800_000


@cache
def sample(n_events: int, conditions: str = "run3") -> EventBatch:
    """Only the columns that the chain reads."""
    batch = simulate(min(n_events, SAMPLE_EVENTS), conditions, seed=7)
    return batch.replaced(
        {name: batch[name] for name in Trigger("toy", backend="reference").plan(batch.columns, "").inputs}
    )


def repeated(batch: EventBatch, n_events: int) -> EventBatch:
    """Copies in memory of their own, so that no cache holds them."""
    return concatenate([batch[: n_events - start] for start in range(0, n_events, len(batch))])


def overlaid(batch: EventBatch) -> EventBatch:
    """Every two events as one."""
    even = batch[: len(batch) // 2 * 2]
    return even.replaced(even.columns, {level: offsets[::2].copy() for level, offsets in even.offsets.items()})


def chain_checker(batch: EventBatch) -> Callable[[Any], bool]:
    """Compares flags, scores and lines of the first events with the reference, allowing a few at an edge."""
    expected = Trigger("toy", backend="reference").run(batch[:CHECKED_EVENTS])

    def check(result: Any) -> bool:
        got = result if isinstance(result, Result | dict) else {"track_is_muon": result}
        names = [
            name for name in expected if name in got and name.startswith(("track_is_muon", "track_score", "line_"))
        ]
        sizes = {name: min(len(got[name]), len(expected[name])) for name in names}
        close = (
            np.isclose(to_host(got[name][:n]), expected[name][:n], atol=1e-3, equal_nan=True)
            for name, n in sizes.items()
        )
        return all(np.count_nonzero(~same) <= len(same) // 2000 for same in close)

    return check


def _running(batch: EventBatch, backend: str, threads: int | None = 1, **options: Any) -> Callable[[], Run]:
    return lambda: partial(Trigger(**{"model": "toy", **options}, backend=backend, threads=threads).run, batch)


def _whole(timer: Timer, section: str, batch: EventBatch, host: EventBatch, backend: str) -> Iterator[Row]:
    check, whole = chain_checker(host), _running(batch, backend)

    def spreading() -> Run:
        run = whole()
        return lambda: dict(run())

    runs = {
        "whole chain": whole,
        "whole chain, every column spread over all tracks": spreading,
        "without the menu": _running(batch, backend, menu=None),
        "without the menu and the model": _running(batch, backend, menu=None, model=None),
    }
    contenders = {name: Contender(run, len(batch), check) for name, run in runs.items()}
    if backend == "cpu":
        few = host[:1000]
        contenders = {
            "direct baseline, flags only": Contender(partial(direct_baseline, few), len(few), check),
            **contenders,
        }
        if usable_cores() > 1:
            contenders[f"whole chain, {usable_cores()} threads"] = Contender(
                _running(batch, "cpu", None), len(batch), check
            )
    yield from timer.compare(section, f"{len(batch):,} events", "events", contenders)


def _stages(timer: Timer, section: str, batch: EventBatch, host: EventBatch, backend: str) -> Iterator[Row]:
    """Each stage's kernels, called as the trigger calls them."""
    trigger = Trigger("toy", backend=backend, threads=1)
    model, mass, check = trigger.model, trigger.detector.muon_mass, chain_checker(host)
    assert model is not None
    identify = trigger.backend.identifier(trigger.detector, trigger.features, model.calibration)
    muons, whole = identify(batch), trigger.run(batch)
    verified = check(whole)
    stages: dict[str, tuple[Run, Callable[[Any], Any]]] = {
        "hit search, chi2 and features": (partial(identify, batch), lambda got: got.is_muon == whole["track_is_muon"]),
        "trees": (partial(trigger.score, muons.features), lambda got: got == whole.muons["track_score"]),
        "pairs": (
            partial(trigger.backend.pair, batch, muons, mass),
            lambda got: got.columns["pair_mass"] == whole["pair_mass"],
        ),
    }
    for name, (run, same) in stages.items():
        contender = Contender(lambda: run, len(batch), lambda got: verified and bool(same(got).all()))  # noqa: B023
        yield from timer.compare(section, "stage", "events", {name: contender})


def _scans(
    timer: Timer, kind: str, n_events: int, backend: str, place: Callable[[EventBatch], EventBatch]
) -> Iterator[Row]:
    run3 = sample(n_events)
    for size in (10**power for power in range(len(str(n_events)))):
        contender = Contender(_running(repeated(place(run3[:size]), size), backend), size, chain_checker(run3[:size]))
        yield from timer.compare(f"{kind} batch size", f"{size:,} events", "events", {"whole chain": contender}, size)
    for name, host in {"Run 2": sample(n_events, "run2"), "Run 3": run3, "twice Run 3": overlaid(run3)}.items():
        batch = repeated(place(host), n_events // 2)
        contender, hits = (
            Contender(_running(batch, backend), len(batch), chain_checker(host)),
            len(host["hit_x"]) / len(host),
        )
        yield from timer.compare(
            f"{kind} occupancy", f"{name}, {hits:.0f} hits", "events", {"whole chain": contender}, hits
        )


def cpu_chain(timer: Timer, scale: float) -> Iterator[Row]:
    n_events = int(CPU_EVENTS * scale)
    host = sample(n_events)
    yield from _whole(timer, "cpu chain", repeated(host, n_events), host, "cpu")
    yield from _stages(timer, "cpu chain", host[: len(host) // 4], host, "cpu")
    yield from _scans(timer, "cpu", n_events, "cpu", lambda batch: batch)


def gpu_chain(timer: Timer, scale: float) -> Iterator[Row]:
    n_events = int(DEVICE_EVENTS * scale)
    host = sample(n_events)
    batch = repeated(host.to_device(), n_events)
    yield from _whole(timer, "gpu chain", batch, host, "cuda")
    yield from _stages(timer, "gpu chain", batch, host, "cuda")
    del batch
    yield from _scans(timer, "gpu", n_events, "cuda", EventBatch.to_device)


def gpu_transfer(timer: Timer, scale: float) -> Iterator[Row]:
    """From and to host memory, beside one copy of as many pinned bytes to the GPU."""
    runtime, n_events = cuda_runtime(), int(HOST_EVENTS * scale)
    pageable = repeated(sample(n_events), n_events)
    source, target = (runtime.empty_pinned(pageable.nbytes, np.uint8), runtime.xp.zeros(pageable.nbytes, np.uint8))
    source[:] = 1
    check = chain_checker(pageable)
    contenders = {
        "plain pinned copy": Contender(lambda: partial(target.set, source), n_events, lambda _: bool(target.all())),
        "whole chain, pinned batch": Contender(_running(pageable.pinned(), "cuda"), n_events, check),
        "whole chain, ordinary NumPy batch": Contender(_running(pageable, "cuda"), n_events, check),
    }
    work = f"{n_events:,} events of {pageable.nbytes / n_events / 1000:.1f} kB"
    yield from timer.compare("gpu transfer", work, "events", contenders)
