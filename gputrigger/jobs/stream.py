"""Some inputs into one output. Reading, triggering and writing overlap, a batch at a time."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ..backends import usable_cores
from ..errors import InputError, SettingsError
from ..events import EventBatch
from ..io.events import EventFile, open_events, split
from ..io.inputs import identity
from ..io.plausibility import check_event_numbers
from ..io.results import OUTPUT_VERSION
from ..io.sources import Chunk, open_source
from ..io.writers import as_chunk, open_writer
from ..result import Result
from ..trigger import Trigger
from .skim import Skim
from .summary import Summary

MOST_READERS = 8  # more threads only wait for the interpreter

Item = TypeVar("Item")
Progress = Callable[[int, int], None]  # how much is done, and of how much


@dataclass(frozen=True)
class Job:
    """How to treat each file. It can be sent to another process."""

    options: dict[str, Any]  # of `Trigger`
    tree: str | None
    columns: dict[str, str]
    batch_events: int
    only_accepted: bool

    def open(self, path: str) -> AbstractContextManager[EventFile]:
        return open_events(path, self.tree, self.columns, self.options["detector"])

    def header(self, trigger: Trigger, inputs: Sequence[str]) -> dict[str, Any]:
        """The part of an output's record that decides its content."""
        reading = {"tree": self.tree, "columns": self.columns, "only_accepted": self.only_accepted}
        header = {
            "format_version": OUTPUT_VERSION,
            **trigger.describe(),
            **reading,
            "inputs": list(map(identity, inputs)),
        }
        return json.loads(json.dumps(header))


class Survey(NamedTuple):
    shared: set[str]  # the columns that every input has
    dropped: dict[str, str]  # columns that an output would carry if every input had them
    n_events: int
    skim: bool  # whether any input holds accepted events only


def survey(job: Job, trigger: Trigger, inputs: Sequence[str]) -> Survey:
    """Open every input once. Its own faults are raised under its name."""
    available, carried, n_events, skim = {}, set[str](), 0, False
    for path in inputs:
        with job.open(path) as file:
            available[path] = file.available
            carried |= set(trigger.plan(file.available, path).carried) - {"event_weight"}
            n_events += file.source.n_entries
            skim |= bool((file.source.record() or {}).get("skim"))
    dropped = {name: f"{path} lacks it" for path, own in available.items() for name in sorted(carried - own)}
    return Survey(set.intersection(*available.values()), dropped, n_events, skim)


def _batches(
    job: Job, trigger: Trigger, inputs: Sequence[str], shared: Collection[str], pool: Executor | None
) -> Iterator[tuple[EventBatch, Chunk, Skim | None]]:
    """Batches with the columns that the trigger reads, and for a skim the file's branches."""
    for path in inputs:
        with job.open(path) as file:
            plan = trigger.plan({*shared, *file.available & {"event_weight"}}, path)
            names, skim = plan.columns, Skim(file) if job.only_accepted else None
            if skim:  # so that it can be triggered again without the mapping
                names = list(dict.fromkeys([*names, *(name for name in file.map.expressions if name in shared)]))
            for batch, stored in file.read(names, job.batch_events, skim.branches if skim else [], pool):
                if batch.first_entry == 0 and any(line.prescale < 1 for line in plan.lines.values()):
                    check_event_numbers(batch)
                for events, part in split(batch, job.batch_events):
                    yield part, {name: array[events] for name, array in stored.items()}, skim


def _ahead(items: Iterator[Item], pool: Executor | None) -> Iterator[Item]:
    """Make each item while the caller works on the one before."""
    if pool is None:
        yield from items
        return
    coming = pool.submit(next, items, None)
    while (item := coming.result()) is not None:
        coming = pool.submit(next, items, None)
        yield item


def trigger_files(
    job: Job,
    inputs: Sequence[str],
    output: str,
    progress: Progress | None = None,
    shared: Collection[str] | None = None,
) -> Summary:
    """`shared` restricts the columns in use, where the output is to be joined with others."""
    trigger = Trigger(**job.options)
    found = survey(job, trigger, inputs)
    shared = found.shared if shared is None else shared
    plan, header = trigger.plan(shared, inputs[0]), job.header(trigger, inputs)
    if job.only_accepted and not plan.lines:
        raise SettingsError("--only-accepted needs a menu with at least one line that the input allows")
    summary = Summary(
        left_out=plan.left_out | found.dropped, backends={f"{trigger.backend.name} ({trigger.backend.device})"}
    )
    threads = job.options["threads"] or usable_cores()

    with open_writer(output) as writer, ExitStack() as stack:
        unpackers = stack.enter_context(ThreadPoolExecutor(min(threads, MOST_READERS))) if threads > 1 else None
        batches = stack.enter_context(closing(_batches(job, trigger, inputs, shared, unpackers)))  # type: ignore[type-var]
        sides = stack.enter_context(ThreadPoolExecutor(2)) if threads > 1 else None

        def write(result: Result, batch: EventBatch, stored: Chunk, skim: Skim | None, accepted: Any) -> None:
            writer.write(skim.columns(result, batch, stored, accepted) if skim else as_chunk(result))

        writing: Future[None] | None = None
        for batch, stored, skim in _ahead(batches, sides):
            result = trigger.run(batch)
            arguments = result, batch, stored, skim, summary.count(result)
            if writing is not None:
                writing.result()
            if sides:
                writing = sides.submit(write, *arguments)
            else:
                write(*arguments)
            if progress:
                progress(summary.counts["events"], found.n_events)
        if writing is not None:
            writing.result()
        outputs = [name for name in result if name not in batch and name != "event_weight"]
        writer.record = header | {"outputs": outputs, "skim": job.only_accepted or found.skim}
        writer.record |= {"left_out": summary.left_out, "counts": summary.counts}
    summary.written.append(output)
    return summary


def finished_before(job: Job, path: str, output: str) -> Summary | None:
    """The summary of an output that this input, unchanged, has given with these settings."""
    if not Path(output).exists():
        return None
    with suppress(InputError), open_source(output) as source:
        record, header = source.record() or {}, job.header(Trigger(**job.options), [path])
        for described in (record, header):
            (described.get("model") or {}).pop("source", None)  # the hash identifies a model, not its path
        if header["inputs"][0]["stamp"] and all(record.get(key) == value for key, value in header.items()):
            return Summary(Counter(record["counts"]), record["left_out"], skipped=[output])
    return None
