"""Counts, rates and latencies for `/diagnostics`."""

import time
from collections import deque
from threading import Lock
from typing import Any

import numpy as np

WINDOW_S = 5.0
MOST_KEPT = 5000


class Statistics:
    def __init__(self) -> None:
        self._lock = Lock()
        self._totals = dict.fromkeys(["received", "processed", "dropped", "bad", "failed"], 0)
        self._arrivals: deque[float] = deque(maxlen=MOST_KEPT)
        self._results: deque[tuple[float, float, float]] = deque(maxlen=MOST_KEPT)

    def count_arrival(self, *, overtakes: bool) -> None:
        with self._lock:
            self._totals["received"] += 1
            self._totals["dropped"] += overtakes
            self._arrivals.append(time.monotonic())

    def count_result(self, arrived: float, inference_s: float) -> None:
        now = time.monotonic()
        with self._lock:
            self._totals["processed"] += 1
            self._results.append((now, now - arrived, inference_s))

    def count(self, fault: str) -> None:
        with self._lock:
            self._totals[fault] += 1

    def values(self) -> dict[str, Any]:
        since = time.monotonic() - WINDOW_S
        with self._lock:
            totals = {f"frames_{name}": total for name, total in self._totals.items()}
            arrivals = [arrival for arrival in self._arrivals if arrival > since]
            results = np.reshape([each for each in self._results if each[0] > since], (-1, 3))

        def milliseconds(column: int, percentile: int) -> float | None:
            seconds = results[:, column]
            return (
                round(1e3 * float(np.percentile(seconds, percentile)), 1) if len(seconds) else None
            )

        return {
            "input_hz": _rate(arrivals),
            "output_hz": _rate(results[:, 0].tolist()),
            **{f"latency_p{share}_ms": milliseconds(1, share) for share in (50, 95, 99)},
            "inference_p50_ms": milliseconds(2, 50),
            **totals,
        }


def _rate(times: list[float]) -> float:
    """Until now, not until the last, so that it falls when they stop."""
    return round((len(times) - 0.5) / (time.monotonic() - times[0]), 1) if len(times) > 1 else 0.0
