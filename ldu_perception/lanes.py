"""Offline work on several frames at once. A frame for each core beats all cores on each frame."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
MOST_LANES = 4  # each holds a network's activations, and they share the GIL


class Lanes(NamedTuple):
    frames: int  # at once
    threads: int  # for the network, in each; 0 is all that there are

    @classmethod
    def on(cls, available: int | None = None) -> "Lanes":
        available = available or cores()
        count = min(available, MOST_LANES)
        return cls(count, available // count)


ALL_CORES = Lanes(frames=1, threads=0)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order(work: Callable[[Item], Result], items: Iterable[Item], lanes: int) -> Iterator[Result]:
    """Like `map`, on threads. It reads only a little ahead, so memory stays flat."""
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(lanes)
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * lanes:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
