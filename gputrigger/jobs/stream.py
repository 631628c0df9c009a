"""Some inputs into one output. Reading, triggering and writing overlap, a batch at a time."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import awkward as ak

from ..backends import usable_cores
from ..columns import KNOWN, level_of
from ..errors import InputError, SettingsError
from ..events import EventBatch
from ..io.events import EventFile, open_events, split
from ..io.inputs import identity
from ..io.plausibility import check_event_numbers
from ..io.results import OUTPUT_VERSION
from ..io.sources import Chunk, open_source
from ..io.writers import OWN_COUNTER, as_chunk, open_writer
from ..result import Result
from ..trigger import Trigger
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


def shared_columns(job: Job, trigger: Trigger, inputs: Sequence[str]) -> tuple[set[str], int]:
    """The columns that every input has, and the number of events. Each input's own faults are raised by name."""
    shared, n_events = None, 0
    for path in inputs:
        with job.open(path) as file:
            trigger.plan(file.available, path)
            shared, n_events = (
                file.available if shared is None else shared & file.available,
                n_events + file.source.n_entries,
            )
    return shared or set(), n_events


def _batches(
    job: Job, trigger: Trigger, inputs: Sequence[str], shared: Collection[str], pool: Executor | None
) -> Iterator[tuple[EventBatch, Chunk]]:
    """Batches with the columns that the trigger reads, and for a skim the rest of the file's."""
    for path in inputs:
        with job.open(path) as file:
            plan = trigger.plan({*shared, *file.available & {"event_weight"}}, path)
            names, extra = plan.columns, file.source.names if job.only_accepted else []
            if job.only_accepted:  # so that the skim can be triggered again without the mapping
                names = list(dict.fromkeys([*names, *(name for name in file.map.expressions if name in shared)]))
            for batch, stored in file.read(names, job.batch_events, extra, pool):
                if batch.first_entry == 0 and any(line.prescale < 1 for line in plan.lines.values()):
                    check_event_numbers(batch)
                # A stored branch that a mapped column has replaced keeps its values under another name.
                stored = {
                    f"input_{name}" if name in file.map.expressions else name: array for name, array in stored.items()
                }
                for events, part in split(batch, job.batch_events):
                    yield part, {name: array[events] for name, array in stored.items()}


def _ahead(items: Iterator[Item], pool: Executor | None) -> Iterator[Item]:
    """Make each item while the caller works on the one before."""
    if pool is None:
        yield from items
        return
    coming = pool.submit(next, items, None)
    while (item := coming.result()) is not None:
        coming = pool.submit(next, items, None)
        yield item


def _skim(result: Result, batch: EventBatch, stored: Chunk, accepted: Any) -> Chunk:
    columns = as_chunk(batch) | as_chunk(result)
    renamed = columns.keys() & KNOWN.keys()  # these may have had another letter case
    for name, array in stored.items():
        if name not in columns and name.lower() not in renamed and not name.startswith(OWN_COUNTER):
            columns[name] = array
            if level_of(name) != "event" and array.ndim == 2:  # nothing has checked that it has the level's lengths
                columns[OWN_COUNTER + name] = ak.values_astype(ak.num(array), "int32")
    return {name: array[accepted] for name, array in columns.items()}


def trigger_files(
    job: Job,
    inputs: Sequence[str],
    output: str,
    progress: Progress | None = None,
    shared: Collection[str] | None = None,
) -> Summary:
    """`shared` restricts the columns in use, where the output is to be joined with others."""
    trigger = Trigger(**job.options)
    own, n_events = shared_columns(job, trigger, inputs)
    shared = own if shared is None else shared
    plan, header = trigger.plan(shared, inputs[0]), job.header(trigger, inputs)
    if job.only_accepted and not plan.lines:
        raise SettingsError("--only-accepted needs a menu with at least one line that the input allows")
    summary = Summary(left_out=dict(plan.left_out), backends={f"{trigger.backend.name} ({trigger.backend.device})"})
    threads = job.options["threads"] or usable_cores()

    with open_writer(output) as writer, ExitStack() as stack:
        unpackers = stack.enter_context(ThreadPoolExecutor(min(threads, MOST_READERS))) if threads > 1 else None
        batches = stack.enter_context(closing(_batches(job, trigger, inputs, shared, unpackers)))  # type: ignore[type-var]
        sides = stack.enter_context(ThreadPoolExecutor(2)) if threads > 1 else None

        def write(result: Result, batch: EventBatch, stored: Chunk, accepted: Any) -> None:
            writer.write(_skim(result, batch, stored, accepted) if job.only_accepted else as_chunk(result))

        writing: Future[None] | None = None
        for batch, stored in _ahead(batches, sides):
            result = trigger.run(batch)
            arguments = result, batch, stored, summary.count(result)
            if writing is not None:
                writing.result()
            if sides:
                writing = sides.submit(write, *arguments)
            else:
                write(*arguments)
            if progress:
                progress(summary.counts["events"], n_events)
        if writing is not None:
            writing.result()
        writer.record = header | {"left_out": summary.left_out, "counts": summary.counts}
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
