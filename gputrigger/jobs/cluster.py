"""Tasks on a Dask cluster. Workers read the inputs and write the outputs themselves."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from ..backends import gpu_ids
from ..errors import UnavailableError, blaming, optional


def worker_specs(workers: int, gpus: Sequence[str], nanny: Any) -> dict[int, dict[str, Any]]:
    """One process per worker, which sees a single GPU; they take the GPUs by turns."""
    options = {
        "nthreads": 1,
        "host": "127.0.0.1",
        "memory_limit": 0,
        "dashboard_address": None,
        "silence_logs": logging.CRITICAL,
    }
    environments = ({"CUDA_VISIBLE_DEVICES": gpus[i % len(gpus)]} if gpus else {} for i in range(workers))
    return {i: {"cls": nanny, "options": options | {"env": env}} for i, env in enumerate(environments)}


@contextmanager
def connect(workers: int | None, scheduler: Any, use_gpus: bool) -> Iterator[Any]:
    """A client of the scheduler, given as an address, a cluster or a client, or else of a new local cluster."""
    distributed = optional("distributed", "cluster", "running on a cluster")
    with ExitStack() as stack:
        if scheduler is None:
            options = {"host": "127.0.0.1", "port": 0, "dashboard": False, "dashboard_address": "127.0.0.1:0"}
            cluster = distributed.SpecCluster(
                scheduler={"cls": distributed.Scheduler, "options": options},
                workers=worker_specs(workers or 1, gpu_ids() if use_gpus else [], distributed.Nanny),
                silence_logs=logging.CRITICAL,
            )
            scheduler = stack.enter_context(cluster)
        if not isinstance(scheduler, distributed.Client):
            with blaming(UnavailableError, f"cannot reach the scheduler {scheduler}"):
                scheduler = stack.enter_context(distributed.Client(scheduler, set_as_default=False, timeout="15s"))
        yield scheduler


def completed(
    client: Any, function: Callable[..., Any], tasks: Sequence[tuple[Any, ...]]
) -> Iterator[tuple[int, Callable[[], Any]]]:
    """Each task's index as it ends, with a function that returns its result or raises its error.

    Dask runs the task of a worker that died again, and gives up on one that has killed several.
    """
    distributed = optional("distributed", "cluster", "running on a cluster")
    futures = {client.submit(function, *task, pure=False): i for i, task in enumerate(tasks)}
    try:
        for future in distributed.as_completed(futures, loop=client.loop):
            yield futures[future], future.result
    finally:
        client.cancel(list(futures))
