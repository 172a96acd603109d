"""Run by test_neon_workers.py, each in a process of its own that seems to be on an RK3588.

Their kernels are Python functions that sleep, so a thread is as slow as a scenario says, on any machine.
"""

import os
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import neon_boards as boards

from lanewise_neon import _placement
from lanewise_neon._native import ffi, lib

LITTLE, BIG, ALL = (0, 1, 2, 3), (4, 5, 6, 7), tuple(range(8))
ITEM_SECONDS, LONG_CYCLES = 0.0005, 10**8


class Chunk(NamedTuple):
    thread: int
    cores: tuple[int, ...]
    items: range


def affinity():
    return tuple(sorted(os.sched_getaffinity(0)))


def run(threads, *, steps=10, items=32, cores=None, cycles=LONG_CYCLES, slowdown=lambda step: 1):
    """The chunks of each step. `slowdown` is called on the thread that has taken one."""
    chunks = [[] for _ in range(steps)]

    @ffi.callback("kernel_function")
    def kernel(_, params, begin, end):
        step = int(ffi.cast("size_t", params))
        chunks[step].append(Chunk(threading.get_ident(), affinity(), range(begin, end)))
        time.sleep((end - begin) * ITEM_SECONDS * slowdown(step))

    table = ffi.new(
        "step[]", [(kernel, ffi.cast("void *", at), items, 1, threads, cycles) for at in range(steps)]
    )
    placement = _placement.Placement(cores)
    assert lib.lw_run(ffi.new("program *", (table, steps, 1, placement.native)), [ffi.NULL], ffi.NULL)
    for step in chunks:
        if sorted(item for chunk in step for item in chunk.items) != list(range(items)):
            sys.exit(f"a step's items were not each done once: {step}")  # Not an assertion, which is retried.
    return chunks


def threads_by_cores(steps):
    return Counter(cores for _, cores in {chunk[:2] for step in steps for chunk in step})


def workers_items(steps):
    """In a typical step."""
    caller = threading.get_ident()
    return statistics.median(sum(len(it.items) for it in step if it.thread != caller) for step in steps)


def fast_cores_come_first():
    assert threads_by_cores(run(4)) == {BIG: 4}
    assert threads_by_cores(run(8, items=64)) == {BIG: 4, LITTLE: 4}
    assert threads_by_cores(run(1, steps=1)) == {ALL: 1}
    assert affinity() == ALL


def slow_cores_sit_out_short_steps():
    assert threads_by_cores(run(8, items=64, cycles=100_000)) == {BIG: 4}
    assert threads_by_cores(run(8, items=8)) == {BIG: 4}


def named_cores_are_the_only_ones():
    assert threads_by_cores(run(8, cores=[1, 2])) == {(1, 2): 2}
    assert threads_by_cores(run(1, steps=1, cores=[6])) == {(6,): 1}
    assert affinity() == ALL


def workers_follow_the_callers_affinity():
    run(4)
    os.sched_setaffinity(0, [0, 1, 2])
    assert threads_by_cores(run(4)) == {(0, 1, 2): 3}
    os.sched_setaffinity(0, [5, 6])
    assert threads_by_cores(run(4)) == {(5, 6): 2}


def a_slow_worker_gets_a_share_to_match():
    caller = threading.get_ident()

    def slowdown(_):
        return 1 if threading.get_ident() == caller else 4

    run(2, steps=16, items=8, slowdown=slowdown)  # Finishing late in these is what teaches the pool.
    assert 3 <= workers_items(run(2, steps=15, items=30, slowdown=slowdown)) <= 8
    assert workers_items(run(2, steps=5, items=3, slowdown=slowdown)) == 0
    assert workers_items(run(2, steps=40, items=30)[-9:]) >= 12  # It has recovered.


def a_worker_that_seemed_very_slow_is_soon_tried_again():
    caller = threading.get_ident()

    def slowed(times):
        return lambda _: 1 if threading.get_ident() == caller else times

    run(2, steps=16, items=8, slowdown=slowed(4))
    run(2, steps=14, items=24, slowdown=slowed(10))
    assert workers_items(run(2, steps=70, items=14)[-9:]) >= 2


def a_slow_caller_leaves_the_work_to_its_worker():
    caller = threading.get_ident()

    def slowdown(_):
        return 4 if threading.get_ident() == caller else 1

    run(2, steps=25, items=16, slowdown=slowdown)
    assert workers_items(run(2, steps=5, items=2, slowdown=slowdown)) == 2


def a_worker_that_stalls_is_rested():
    caller = threading.get_ident()
    run(2, steps=2)
    run(2, steps=1, slowdown=lambda _: 1 if threading.get_ident() == caller else 25)
    assert workers_items(run(2, steps=3, items=8)) == 0
    time.sleep(0.7)
    assert workers_items(run(2, steps=5)) > 0


def _two_at_once(first_cores, second_cores):
    """The steps of a run before, beside and after a second one, and that one's."""
    first_is_under_way, second_has_ended = threading.Event(), threading.Event()
    beside = []

    def notice(step):
        if step == 10:
            first_is_under_way.set()
        if not second_has_ended.is_set():
            beside.append(step)
        return 1

    with ThreadPoolExecutor(1) as executor:
        first = executor.submit(run, 4, steps=120, items=16, cores=first_cores, slowdown=notice)
        first_is_under_way.wait()
        second = run(4, steps=16, items=16, cores=second_cores)
        second_has_ended.set()
    steps, last = first.result(), max(beside)
    return steps[:10], steps[(10 + last) // 2 : last], steps[last + 1 :], second[4:]


def _usual_threads(steps):
    return statistics.median_high(len({chunk.thread for chunk in step}) for step in steps)


def two_runs_divide_the_workers():
    before, beside, after, second = _two_at_once(None, None)
    assert [_usual_threads(steps) for steps in (beside, second)] == [2, 2]
    assert threads_by_cores(before) == threads_by_cores(after) == {BIG: 4}
    threads = {chunk.thread for step in before + beside + after + second for chunk in step}
    assert len(threads) == 2 + 3  # The second had one of the first's workers.


def runs_on_different_cores_keep_their_own():
    _, beside, _, second = _two_at_once(BIG, LITTLE)
    assert (threads_by_cores(beside), threads_by_cores(second)) == ({BIG: 4}, {LITTLE: 4})


SCENARIOS = [
    fast_cores_come_first,
    slow_cores_sit_out_short_steps,
    named_cores_are_the_only_ones,
    workers_follow_the_callers_affinity,
    a_slow_worker_gets_a_share_to_match,
    a_worker_that_seemed_very_slow_is_soon_tried_again,
    a_slow_caller_leaves_the_work_to_its_worker,
    a_worker_that_stalls_is_rested,
    two_runs_divide_the_workers,
    runs_on_different_cores_keep_their_own,
]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        board = boards.topology_of(boards.files_of(boards.RK3588), Path(folder))
        _placement.topology = lambda: board
        globals()[sys.argv[1]]()
