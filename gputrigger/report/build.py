"""`make_report`: outputs of `run` in, one page and its JSON out."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from ..defaults import RATE_BUDGET
from ..errors import InputError, SettingsError
from ..io.inputs import Inputs, absolute, expand_inputs
from ..io.results import iterate_results
from ..settings import PathLike
from ..version import __version__
from .page import render
from .publish import check_page, plain, publish
from .sample import Sample, trigger_of
from .scan import Scan, choose_threshold
from .sums import LHC_RATE
from .tracks import RocCurves

REPORT_VERSION = 1


def _samples(files: dict[str, list[str]]) -> dict[str, Sample]:
    for paths in files.values():
        if twice := [path for path, count in Counter(map(absolute, paths)).items() if count > 1]:
            raise InputError(f"{twice[0]}: is given twice, and would be counted twice")
    samples = {kind: Sample(kind, paths) for kind, paths in files.items() if paths}
    if not samples:
        raise SettingsError("a report needs at least one output of `gputrigger run`")
    first = next(iter(samples.values()))
    expected = trigger_of(first.records[0])
    for sample in samples.values():
        for path, record in zip(sample.paths, sample.records, strict=True):
            differences = [key for key, value in trigger_of(record).items() if value != expected[key]]
            differences += [
                f"line {name}" for name, line in sample.lines.items() if first.lines.get(name, line) != line
            ]
            if differences:
                raise InputError(f"{path} and {first.paths[0]} were made with a different {differences[0]}")
    return samples


def _scan(request: str | None, samples: list[Sample]) -> Scan | None:
    if not samples:
        if request is not None:
            raise SettingsError("--scan needs --minbias or --signal files")
        return None
    lines = {name: line for name, line in samples[0].lines.items() if name in samples[-1].lines}
    chosen = choose_threshold(request, lines, samples[0].columns & samples[-1].columns)
    return chosen and Scan(chosen[0], lines[chosen[0]], chosen[1])


def make_report(
    output: PathLike,
    minbias: Inputs = (),
    signal: Inputs = (),
    other: Inputs = (),
    scan: str | None = None,
    budget: float = RATE_BUDGET,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> dict[str, Any]:
    """Write a self-contained HTML page, and beside it its numbers as JSON, which are also returned.

    minbias, signal, other: outputs of `run_files`. Only the first give rates, and the second efficiencies.
    scan: the cut to scan, as LINE:NAME; by default the menu's first plain threshold.
    budget: the rate in Hz that the scanned line may have.
    """
    files = {"minbias": expand_inputs(minbias), "signal": expand_inputs(signal), "other": expand_inputs(other)}
    check_page(output, [path for paths in files.values() for path in paths])
    samples = _samples(files)
    scanner, roc = _scan(scan, [sample for kind, sample in samples.items() if kind != "other"]), RocCurves()

    done, total = 0, sum(sample.count("events") for sample in samples.values())
    for kind, sample in samples.items():
        scanned = scanner.columns if scanner and kind != "other" else set()
        for path in sample.paths:
            for result in iterate_results(path, lambda name: sample.reads(name) or name in scanned):  # noqa: B023
                sample.add(result)
                if "track_pid" in result:
                    roc.add(result)
                if scanner and scanned:
                    scanner.add(kind, result)
                progress(done := done + result.n_events, total)

    made_by = next(iter(samples.values())).records[0]
    numbers = {
        "report_version": REPORT_VERSION,
        "version": __version__,
        "input_rate_hz": LHC_RATE,
        "model": made_by["model"],
    }
    numbers |= {kind: samples[kind].numbers() if kind in samples else None for kind in files}
    numbers = plain(numbers | {"roc": roc.numbers(), "scan": scanner and scanner.numbers(budget)})
    publish(output, render(numbers), numbers)
    return numbers
