"""Parallel maps for builder's own CPU-bound work."""

import gc
import math
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any
lazy import multiprocessing
lazy from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor

_SPAWN_COST_FACTOR = 20
_CHUNK_SECONDS = 0.02

_process_function: Callable[[Any], Any]
"""In a pool process, the function that it applies."""


def get_core_count() -> int:
    """Return the number of cores that this process may use."""
    return os.process_cpu_count() or 1


def can_fork() -> bool:
    """Return whether processes may be started by forking."""
    return sys.platform == "linux" and os.environ.get("BUILDER_WORKERS") != "spawn"


def parallel_map[T, R](
    function: Callable[[T], R], items: Sequence[T], worker_count: int, min_seconds_per_process: float
) -> Iterator[R]:
    """Map `function` over `items`, moving to at most `worker_count` processes once the rest is worth it.

    Each process gets an estimated `min_seconds_per_process` of work, or 20 times as much if it has to be spawned.
    """
    yield from map(function, items[:1])  # Its time is not typical, because it imports what every item needs.
    start_time = time.perf_counter()
    for index in range(1, len(items)):
        yield function(items[index])
        elapsed_seconds = time.perf_counter() - start_time
        if elapsed_seconds < min_seconds_per_process / 4:  # One slow item must not decide.
            continue
        item_seconds = elapsed_seconds / index
        remaining_count = len(items) - index - 1
        min_seconds = min_seconds_per_process * (1 if _can_fork_this_process() else _SPAWN_COST_FACTOR)
        process_count = min(worker_count, remaining_count, int(remaining_count * item_seconds / min_seconds))
        if process_count > 1:
            pool = _create_process_pool(function, process_count)
            yield from _map_in_pool(pool, _apply_function, items[index + 1 :], math.ceil(_CHUNK_SECONDS / item_seconds))
            return


def parallel_map_closure[T, R](function: Callable[[T], R], items: Sequence[T], worker_count: int) -> Iterator[R]:
    """Map a `function` that cannot be pickled over `items`: in forks where that is safe, and else in threads."""
    worker_count = min(worker_count, len(items))
    if worker_count < 2:
        return map(function, items)
    if _can_fork_this_process():
        return _map_in_pool(_create_process_pool(function, worker_count), _apply_function, items)
    return _map_in_pool(ThreadPoolExecutor(worker_count), function, items)


def _can_fork_this_process() -> bool:
    return can_fork() and threading.active_count() == 1 and "vl_convert" not in sys.modules  # It has native threads.


def _create_process_pool(function: Callable[[Any], object], process_count: int) -> Executor:
    context = multiprocessing.get_context("fork" if _can_fork_this_process() else "spawn")
    return ProcessPoolExecutor(process_count, context, initializer=_initialize_process, initargs=(function,))


def _map_in_pool[T, R](
    pool: Executor, function: Callable[[T], R], items: Sequence[T], chunk_size: int = 1
) -> Iterator[R]:
    try:
        yield from pool.map(function, items, chunksize=chunk_size)
    finally:
        pool.shutdown(cancel_futures=True)


def _initialize_process(function: Callable[[Any], object]) -> None:
    """Set the function of this pool process, and make it exit when its parent does."""
    global _process_function
    _process_function = function
    gc.freeze()  # A collection would copy the pages that a fork shares with its parent.

    def exit_with_parent() -> None:
        parent = multiprocessing.parent_process()
        if parent:
            parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _apply_function(item: object) -> Any:
    return _process_function(item)
