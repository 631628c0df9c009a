"""`run_files`: which inputs go to which outputs, and who does the work."""

import glob
import hashlib
import os
import re
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from ..backends import check_backend, usable_cores
from ..errors import GputriggerError, OutputError, SettingsError, blaming
from ..io.atomic import protect_inputs
from ..io.events import BATCH_EVENTS, check_batch_events
from ..io.inputs import Inputs, absolute, as_names, expand_inputs
from ..io.mapping import Columns, read_mapping
from ..io.sources import open_source
from ..io.writers import format_of, open_writer
from ..settings import PathLike
from ..trigger import Trigger
from . import cluster
from .stream import Job, Progress, finished_before, survey, trigger_files
from .summary import FailedInputs, Summary

Outcomes = Iterator[tuple[int, Callable[[], Summary]]]


def output_name(path: str, format: str) -> str:
    """The input's name and a hash of its full path, so that it depends on no other input."""
    stem = re.sub(r"[^\w.+-]", "_", Path(path.partition("?")[0]).stem).lstrip(".")[:100]
    return f"{stem}-{hashlib.sha256(os.fsencode(absolute(path))).hexdigest()[:10]}.{format}"


def _one_file(job: Job, path: str, output: str, shared: Collection[str] | None = None) -> Summary:
    return finished_before(job, path, output) or trigger_files(job, [path], output, shared=shared)


def _outcomes(client: Any, tasks: Sequence[tuple[Any, ...]]) -> Outcomes:
    if client is None:
        return enumerate(partial(_one_file, *task) for task in tasks)
    return cluster.completed(
        client, _one_file, [(job, absolute(path), absolute(out), *rest) for job, path, out, *rest in tasks]
    )


def _into_folder(job: Job, files: list[str], folder: Path, format: str, client: Any, progress: Progress) -> Summary:
    inputs = {str(folder / output_name(path, format)): path for path in files}
    protect_inputs(inputs, files)
    tasks, summary = [(job, path, output) for output, path in inputs.items()], Summary()
    for done, (i, outcome) in enumerate(_outcomes(client, tasks), 1):
        _, path, output = tasks[i]
        try:
            summary.merge(outcome())
        except Exception as error:
            ours = isinstance(error, GputriggerError)
            summary.failures[path] = (
                str(error) if ours and path in str(error) else f"{path}: {error if ours else repr(error)}"
            )
        else:
            for leftover in folder.glob(f".{glob.escape(Path(output).name)}.*.part"):  # of a process that was killed
                leftover.unlink(missing_ok=True)
        progress(done, len(tasks))
    return summary


def _joined_from_parts(
    job: Job, trigger: Trigger, files: list[str], output: str, client: Any, progress: Progress
) -> Summary:
    found = survey(job, trigger, files)
    summary = Summary(left_out=found.dropped)
    with (
        open_writer(output) as writer,
        tempfile.TemporaryDirectory(".part", ".gputrigger-", Path(output).parent, ignore_cleanup_errors=True) as folder,
    ):
        parts = [str(Path(folder) / f"{i}.{format_of(output)}") for i in range(len(files))]
        tasks = [(job, path, part, found.shared) for path, part in zip(files, parts, strict=True)]
        for done, (_, outcome) in enumerate(_outcomes(client, tasks), 1):
            summary.merge(outcome())
            progress(done, len(tasks))
        records = []
        for part in parts:
            with open_source(part) as source:
                records.append(source.record() or {})
                for chunk in source.chunks(source.names, job.batch_events):
                    writer.write(chunk)
            Path(part).unlink()
        writer.record = records[0] | {"inputs": [record["inputs"][0] for record in records], "counts": summary.counts}
        writer.record |= {"skim": job.only_accepted or found.skim, "left_out": summary.left_out}
    summary.written, summary.skipped = [output], []
    return summary


def run_files(
    inputs: Inputs,
    output: PathLike,
    *,
    tree: str | None = None,
    columns: Columns = None,
    batch_events: int = BATCH_EVENTS,
    only_accepted: bool = False,
    format: str = "root",
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress = lambda done, total: None,
    backend: str = "auto",
    threads: int | None = None,
    **options: Any,
) -> Summary:
    """Trigger files, globs, list files or URLs, with one output entry per event and in their order.

    output: a .root or .parquet file, or a folder, in which each input gets a file of the given `format`.
        There, finished inputs are skipped, and `FailedInputs` is raised only after all have been tried.
    only_accepted: write only the events that fire a line, with the input's columns.
    workers, scheduler: start a local Dask cluster, or join one by its address, cluster object or client.
    The other options are those of `Trigger` and of `iterate_events`.
    """
    start, name = time.perf_counter(), os.fspath(output)
    check_batch_events(batch_events)
    check_backend(backend, threads)
    if (workers is not None and (workers < 1 or scheduler is not None)) or format not in ("root", "parquet"):
        raise SettingsError("give at least one worker or a scheduler, not both, and the format root or parquet")
    to_folder = name.endswith(("/", os.sep)) or Path(name).is_dir() or not Path(name).suffix
    if not to_folder:
        format_of(name)
    files, distributed = expand_inputs(inputs), workers is not None or scheduler is not None
    if not files:
        raise SettingsError("there is no input")
    protect_inputs([name], [*files, *as_names(inputs), columns, *options.values()])
    trigger = Trigger(
        **options, backend="reference" if scheduler else backend, threads=threads
    )  # workers have the GPUs
    threads = threads or (max(usable_cores() // workers, 1) if workers else 1 if distributed else None)
    job = Job(
        trigger.options() | {"backend": backend, "threads": threads},
        tree,
        read_mapping(columns),
        batch_events,
        only_accepted,
    )

    with ExitStack() as stack:
        client = (
            stack.enter_context(cluster.connect(workers, scheduler, trigger.backend.name == "cuda"))
            if distributed
            else None
        )
        if to_folder:
            with blaming(OutputError, f"{name}: cannot make the folder"):
                Path(name).mkdir(parents=True, exist_ok=True)
            summary = _into_folder(job, files, Path(name), format, client, progress)
        elif client is not None:
            summary = _joined_from_parts(job, trigger, files, name, client, progress)
        else:
            summary = trigger_files(job, files, name, progress)
    summary.seconds = time.perf_counter() - start
    if summary.failures:
        raise FailedInputs(summary)
    return summary
