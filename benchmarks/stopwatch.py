"""Timing for the benchmarks that compare calls in one process."""

import time
from statistics import median


def in_turns(calls, rounds=5, seconds=0.4):
    """Each call's median milliseconds. They take turns, so that a busy moment falls on all."""
    times = {name: [] for name in calls}
    for call in calls.values():
        call()
    for _ in range(rounds):
        for name, call in calls.items():
            ends = time.perf_counter() + seconds
            while (start := time.perf_counter()) < ends:
                call()
                times[name].append(1000 * (time.perf_counter() - start))
    return {name: median(each) for name, each in times.items()}
