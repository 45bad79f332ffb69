"""Share the report's work among the job's cores."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager

# Forked workers find their tasks here, as the functions that draw can't be pickled.
_tasks: list[Callable[[], None]] = []


def _do(position: int) -> None:
    _tasks[position]()


@contextmanager
def meanwhile(tasks: Sequence[Callable[[], None]]) -> Iterator[None]:
    """The tasks are done by the time the block ends: beside it or, on one core, before it."""
    cores = int(os.environ.get("OMP_NUM_THREADS", 1))  # Snakemake sets it to the job's threads
    if cores == 1:
        for task in tasks:
            task()
        yield
        return
    _tasks[:] = tasks
    with ProcessPoolExecutor(min(cores, len(tasks)), multiprocessing.get_context("fork")) as pool:
        finished = pool.map(_do, range(len(tasks)))
        yield
        list(finished)  # raises what any task did
