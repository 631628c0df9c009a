"""`gputrigger run` from file to file on the CPU, beside reading the same columns with uproot."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import awkward as ak
import uproot

from ..backends import usable_cores
from ..events import EventBatch
from ..io.events import BATCH_EVENTS, iterate_events
from ..io.sources import ZLIB_READER
from ..io.writers import as_chunk
from ..simulation.generator import simulate
from ..trigger import Trigger
from .chain import CHECKED_EVENTS, chain_checker
from .timing import Contender, Row, Run, Timer

EVENTS = 200_000


def write_zlib(batch: EventBatch, n_events: int, path: Path) -> None:
    """A TTree of these events over and over, compressed as ROOT does by default."""
    chunk = {name: array for name, array in as_chunk(batch).items() if not name.startswith("n_")}
    with uproot.recreate(path, compression=uproot.ZLIB(1)) as file:
        types = {name: array.type.content for name, array in chunk.items()}
        tree = file.mktree("events", types, counter_name=lambda name: "n" + name.partition("_")[0])
        for start in range(0, n_events, len(batch)):
            tree.extend({name: array[: n_events - start] for name, array in chunk.items()})


def _uproot_reads(path: Path, names: list[str], library: str) -> int:
    before, ZLIB_READER.library = ZLIB_READER.library, library
    try:
        with uproot.open(path, array_cache=None) as file:
            return sum(map(len, file["events"].iterate(filter_name=names, step_size=4 * BATCH_EVENTS)))
    finally:
        ZLIB_READER.library = before


def files(timer: Timer, scale: float) -> Iterator[Row]:
    n_events, batch = int(EVENTS * scale), simulate(4 * BATCH_EVENTS, seed=7)
    names = Trigger("toy", backend="reference").plan(batch.columns, "").columns
    once = Timer(0, min(timer.rounds, 3))
    with tempfile.TemporaryDirectory() as folder:
        large, small, output = (Path(folder) / name for name in ("large.root", "small.root", "out.root"))
        write_zlib(batch, n_events, large)
        write_zlib(batch, 10, small)

        def command(path: Path, count: int, *options: str) -> Contender:
            words = [sys.executable, "-m", "gputrigger", "run", path, "-o", output, "--model=toy", "--backend=cpu"]

            def check(_: Any) -> bool:
                with uproot.open(output) as file:
                    first = file["events"].arrays(entry_stop=CHECKED_EVENTS, how=dict)
                    flat = {name: ak.to_numpy(ak.ravel(array)) for name, array in first.items()}
                    return file["events"].num_entries == count and chain_checker(batch[:count])(flat)

            return Contender(
                lambda: partial(subprocess.run, [*words, *options], check=True, capture_output=True), count, check
            )

        reads: dict[str, Run] = {
            "uproot reads": partial(_uproot_reads, large, names, "zlib"),
            "uproot reads, with libdeflate": partial(_uproot_reads, large, names, "deflate"),
            "gputrigger reads and checks all columns": lambda: sum(map(len, iterate_events(large))),
        }
        contenders = {
            name: Contender(partial(partial, read), n_events, n_events.__eq__) for name, read in reads.items()
        }
        contenders["gputrigger run, 1 thread"] = command(large, n_events, "--threads", "1")
        if usable_cores() > 1:
            contenders[f"gputrigger run, {usable_cores()} threads"] = command(large, n_events)
        yield from once.compare("files", f"{n_events:,} events, ZLIB", "events", contenders)
        yield from once.compare("files", "10 events", "events", {"gputrigger run, again": command(small, 10)})
