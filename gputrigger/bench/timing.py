"""Checking and timing contenders side by side."""

import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..errors import UnavailableError

Run = Callable[[], Any]


@dataclass
class Row:
    section: str
    work: str
    contender: str
    unit: str
    status: str = "ok"  # or why there is no time
    seconds: float | None = None
    rate: float | None = None  # in `unit` per second
    ratio: float | None = None  # to the first contender of the same work
    size: float | None = None  # the place on a plot's axis


@dataclass
class Contender:
    """`prepare` returns the call to time, or raises `UnavailableError`. `check` judges what that call returns."""

    prepare: Callable[[], Run]
    items: float
    check: Callable[[Any], bool]


@dataclass
class Timer:
    """Contenders take turns, so that a busy moment of the machine falls on all of them. Times are medians."""

    seconds: float = 0.6  # per contender, roughly
    rounds: int = 5
    wait: Callable[[], None] = lambda: None  # for a device to finish

    def _once(self, run: Run) -> float:
        self.wait()
        start = time.perf_counter()
        run()
        self.wait()
        return time.perf_counter() - start

    def compare(
        self, section: str, work: str, unit: str, contenders: Mapping[str, Contender], size: float | None = None
    ) -> Iterator[Row]:
        rows = {name: Row(section, work, name, unit, size=size) for name in contenders}
        runs: dict[str, Run] = {}
        for name, contender in contenders.items():
            try:
                run = contender.prepare()
                if contender.check(run()):
                    runs[name] = run
                else:
                    rows[name].status = "wrong answers"
            except UnavailableError as error:
                rows[name].status = str(error)
        times: dict[str, list[float]] = {name: [] for name in runs}
        for turn in range(1, self.rounds + 1):
            for name, run in runs.items():
                while len(times[name]) < turn or sum(times[name]) < self.seconds * turn / self.rounds:
                    times[name].append(self._once(run))
        first = next(iter(rows.values()))
        for name, measured in times.items():
            seconds = statistics.median(measured)
            rate = contenders[name].items / seconds
            rows[name].seconds, rows[name].rate = seconds, rate
            rows[name].ratio = rate / first.rate if first.rate and len(rows) > 1 else None
        yield from rows.values()
