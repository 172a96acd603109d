"""How everything is timed: contestants take turns at short bursts, and each keeps its best median."""

import multiprocessing
import os
import statistics
import time
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)
Result = TypeVar("Result")

PAUSE_SECONDS = 0.05  # Lets the last contestant's spinning workers fall asleep.


@dataclass(frozen=True)
class Options:
    """What the command line asked for. Each section is a function from these to Markdown."""

    models: tuple[str, ...] = ()  # Empty for the section's own.
    peers: tuple[str, ...] = ()  # Empty for all.
    threads: tuple[int, ...] = (1, 2)
    quick: bool = False
    write: bool = False
    left_out: dict[str, str] = field(default_factory=dict)
    """The section notes here why it went without each model that it could not get."""


def race(
    contestants: Mapping[Key, Callable[[], object]], *, quick: bool = False, brief: bool = False
) -> dict[Key, float]:
    """Each contestant's seconds per call. Taking turns spreads a machine's slow spells over all of them.

    `brief` suits short calls on one thread: bursts are a quarter as long, and no worker needs a pause.
    """
    rounds, seconds, calls = (3, 0.06, 2) if quick else (5, 0.2, 3)
    seconds, pause = (seconds / 4, 0.0) if brief else (seconds, PAUSE_SECONDS)
    medians: dict[Key, list[float]] = {key: [] for key in contestants}
    for _ in range(rounds):
        for key, function in contestants.items():
            medians[key].append(_burst(function, seconds, calls))
            time.sleep(pause)
    return {key: min(each) for key, each in medians.items()}


def _burst(function: Callable[[], object], seconds: float, min_calls: int) -> float:
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < min_calls or time.perf_counter() < deadline:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def in_fresh_process(
    function: Callable[..., Result], *arguments: object, environment: Mapping[str, str] | None = None
) -> Result:
    """Call a module-level function in a new interpreter, which has no thread pools, caches or imports yet."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, _set_up_child, (dict(environment or {}),)) as pool:
        return pool.submit(function, *arguments).result()


def _set_up_child(environment: dict[str, str]) -> None:
    os.environ.update(environment)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # MNN chatters on standard output.
