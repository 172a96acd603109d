"""Ending a native call between its steps, by a `Stop` or by a signal."""

import _thread
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops
from lanewise._runtime import backup

WIDTH, LAYERS = 128, 400
FEW_ROWS, MANY_ROWS = 16, 16384  # A whole run on the latter takes seconds.
SHIFT = np.roll(np.eye(WIDTH, dtype=np.float32), 1, axis=1)


def layers(x, count=LAYERS):
    for _ in range(count):
        x = ops.relu(x @ SHIFT)
    return x


@cache
def deep_model(threads):
    graph = lw.Graph()
    graph.output("first", first := layers(graph.input("x", ("rows", WIDTH)), 1))
    graph.output("last", layers(first))
    return lw.compile(graph, backends=["neon"], threads=threads)


class Run:
    """A call of the deep model, whose outputs show how far it has come."""

    def __init__(self, rows, threads=2):
        self.model = deep_model(threads)
        self.x = np.tile(np.arange(1, WIDTH + 1, dtype=np.float32), (rows, 1))
        self.out = {"first": np.zeros_like(self.x), "last": np.zeros_like(self.x)}

    def __call__(self):
        self.model.run({"x": self.x}, out=self.out)
        return self

    def has_reached(self, output):
        return (self.out[output][:2] != 0).any()

    def once_begun(self, action):
        deadline = time.monotonic() + 100
        while not self.has_reached("first") and time.monotonic() < deadline:
            time.sleep(0.001)
        action()

    def is_right(self):
        return np.array_equal(self.out["last"], np.roll(self.x, LAYERS + 1, axis=1))


@contextmanager
def handling(number, handler, period=0):
    """With a `period`, the signal also comes after each such span of CPU time."""
    previous = signal.signal(number, handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, period, period)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(number, previous)


@pytest.mark.threaded
@pytest.mark.parametrize("threads", [1, 2])
def test_a_stop_ends_its_own_runs_and_no_other(threads):
    stop, runs, other = lw.Stop(), [Run(MANY_ROWS, threads), Run(MANY_ROWS, threads)], Run(FEW_ROWS, threads)
    with ThreadPoolExecutor(3) as pool:
        stopped = [pool.submit(stop.run, run) for run in runs]
        runs[0].once_begun(lambda: pool.submit(other))
        runs[1].once_begun(stop.set)

    assert [type(it.exception()) for it in stopped] == [lw.StoppedError] * 2
    assert not any(run.has_reached("last") for run in runs) and other.is_right()
    stop.clear()
    assert stop.run(Run(FEW_ROWS, threads)).is_right()


@pytest.mark.threaded
def test_ctrl_c_ends_the_main_threads_run_and_no_other():
    run, other = Run(MANY_ROWS), Run(FEW_ROWS)
    with handling(signal.SIGINT, signal.default_int_handler), ThreadPoolExecutor(2) as pool:
        pool.submit(run.once_begun, other)
        pool.submit(run.once_begun, _thread.interrupt_main)
        with pytest.raises(KeyboardInterrupt):
            run()

    assert not run.has_reached("last") and other.is_right()
    assert Run(FEW_ROWS)().is_right()


def test_a_handler_that_returns_may_run_the_model_and_leaves_the_answer_right():
    run, inner = Run(2048), []

    def handler(*_):
        if run.has_reached("first") and not run.has_reached("last") and not inner:
            inner.append(Run(FEW_ROWS))
            inner[0]()

    with handling(signal.SIGVTALRM, handler, period=0.002):
        run()

    assert run.is_right() and inner[0].is_right()


def test_a_handlers_own_exception_comes_out_of_the_run():
    run = Run(MANY_ROWS)

    def handler(*_):
        if run.has_reached("first"):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            raise TimeoutError("too late")

    with handling(signal.SIGVTALRM, handler, period=0.002), pytest.raises(TimeoutError, match="too late"):
        run()
    assert not run.has_reached("last")


@pytest.mark.parametrize("ending", ["stop", "stop, with a cache too large for Ctrl-C", "Ctrl-C"])
def test_a_session_keeps_its_state_even_where_it_was_written_in_place(ending, monkeypatch):
    if "large" in ending:
        monkeypatch.setattr(backup, "_COPIED_BYTES_PER_SECOND", 0)
    graph = lw.Graph()
    x, at = graph.input("x", ("rows", WIDTH)), graph.input("at", (1,), "int64")
    written = ops.tensor_scatter(graph.input("past.0", (1, 160, WIDTH)), x[None, :1], at)
    graph.output("present.0", written)
    graph.output("present.1", graph.input("past.1", (1,)) + 1)
    graph.output("first", first := x + written.max(axis=1))
    graph.output("last", layers(first))
    session, stop, run = lw.compile(graph, backends=["neon"]).session(), lw.Stop(), Run(MANY_ROWS)
    session(Run(256).x, [0])
    before, call = session.state, partial(stop.run, session.run) if "stop" in ending else session.run

    with handling(signal.SIGINT, signal.default_int_handler), ThreadPoolExecutor(1) as pool:
        pool.submit(run.once_begun, stop.set if "stop" in ending else _thread.interrupt_main)
        with pytest.raises(lw.StoppedError if "stop" in ending else KeyboardInterrupt):
            call({"x": run.x, "at": [1]}, out=run.out)

    assert session._runner.state.overwritten_by(session._runner._last_plan)
    np.testing.assert_equal(session.state, before)
    session(Run(256).x, [1])
    assert session.state["past.0"][0, :3, 0].tolist() == [1, 1, 0] and session.state["past.1"] == 2
