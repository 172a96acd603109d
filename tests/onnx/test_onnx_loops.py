"""Loops: the rewrites against ONNX Runtime, and the native driver against core's own turns."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import onnxruntime
import pytest
from loop_models import LOOPS, counted, keras_list, model_of

import lanewise as lw
from lanewise._runtime.bodies import Bodies
from lanewise._runtime.executor import Executor

FOREVER = counted("h1 = Tanh(h)", trips='""')


def steps(count, seed=0):
    return np.random.default_rng(seed).normal(0, 1, (count, 4)).astype(np.float32)


def compiled(nodes, **limits):
    return lw.compile(model_of(nodes), backends=["neon", "ref"], threads=1, limits=limits)


shared_model = cache(lambda name: compiled(LOOPS[name]))


def outcomes(model):
    """For each rule that found its pattern: None if it took effect, or else its reason."""
    return {it.rule: it.declined for it in model.explain(passes=True).rules}


@pytest.fixture
def python_turns(monkeypatch):
    turns, run_body = [], Executor._run_body
    monkeypatch.setattr(Executor, "_run_body", lambda *given: turns.append(1) or run_body(*given))
    return turns


def without_driver(model, x):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Bodies, "drive", lambda *_: None)
        return model(x)


@pytest.mark.parametrize("name", LOOPS)
def test_a_loop_turns_natively_and_agrees_with_onnx_runtime(name, python_turns):
    model, peer = shared_model(name), onnxruntime.InferenceSession(model_of(LOOPS[name]))
    for count in (14, 40, 12):
        x = steps(count, count)
        first = model(x)
        np.testing.assert_allclose(first, peer.run(None, {"x": x})[0], rtol=1e-4, atol=1e-4)
        np.testing.assert_array_equal(without_driver(model, x), first, strict=True)
        for _ in range(5):  # A busy machine may use up the driver's time, and then core takes a turn.
            python_turns.clear()
            np.testing.assert_array_equal(model(x), first, strict=True)
            if not python_turns:
                break
        assert not python_turns


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("a list that is filled", "capture_unchanged_values"),
        ("a list that is filled", "count_from_the_turn"),
        ("a list that is filled", "count_turns"),
        ("a list that is filled", "drop_unread_results"),
        ("a list that is filled", "multiply_all_turns_at_once"),
        ("a list that is filled", "stack_list_writes"),
        ("a list that is outgrown", "stack_list_writes"),
        ("a few steps", "unroll_short_loop"),
        ("an indexed write", "scatter_after_the_loop"),
        ("unchanging work", "hoist_unchanging_work"),
        ("a scan", "scan_as_loop"),
    ],
)
def test_a_rule_takes_effect(name, rule):
    assert outcomes(shared_model(name))[rule] is None


@pytest.mark.parametrize(
    ("name", "rule", "reason"),
    [
        ("a list that is filled from its second item", "stack_list_writes", "not found"),
        ("a condition on data", "count_turns", "not found"),
        ("a condition on data", "multiply_all_turns_at_once", "the loop may end early"),
        ("a scan whose lengths may differ", "scan_as_loop", "its inputs may differ in length"),
    ],
)
def test_a_near_miss_is_left(name, rule, reason):
    assert outcomes(shared_model(name)).get(rule, "not found") == reason


def test_a_loop_with_no_turn_does_none_of_its_work():
    failing = "row = Gather(x, n12)\n h1 = Add(h, row)"
    assert compiled(counted(failing))(steps(0)).tolist() == [0] * 4
    assert shared_model("an indexed write")(steps(0)).shape == (0, 4)
    assert shared_model("a write in a ring")(steps(0)).shape == (12, 4)
    assert shared_model("a scan")(steps(0)).shape == (0, 4)


_INNER_FOREVER = """
    h1 = Loop("", yes, h) <body = c (int64 j, bool on, g) => (still, g1) {
        most = Mul(i, n12)
        still = Less(j, most)
        g1 = Tanh(g)
    }>"""
FAILURES = {
    "an index": (keras_list("n12"), {}, 9, "index 9 is out of range"),
    "the turns": (FOREVER, {"loop_iterations": 500}, 1, "loop_iterations limit: 501 where 500"),
    "an inner loop's turns": (counted(_INNER_FOREVER), {"loop_iterations": 50}, 9, "limit: 51 where 50"),
    "a growing value": (
        counted("h1 = Concat <axis = 0> (h, h)"),
        {"memory_bytes": 10**5},
        30,
        "memory_bytes",
    ),
    "a stack": (
        LOOPS["a condition on data"].replace("Less(largest, limit)", "Less(nought, largest)"),
        {"memory_bytes": 10**4},
        1000,
        "memory_bytes",
    ),
    "a slice's shape": (
        """y = Loop(steps, yes) <body = b (int64 i, bool go) => (again, part) {
            again = Identity(go)
            length = Div(i, n5)
            at = Unsqueeze(length, v0)
            part = Slice(x, v0, at)
        }>""",
        {},
        9,
        r"shapes differ, \(0, 4\) and \(1, 4\)",
    ),
}


@pytest.mark.parametrize("name", FAILURES)
def test_the_driver_leaves_each_error_as_it_is(name):
    nodes, limits, count, cause = FAILURES[name]
    model, messages = compiled(nodes, **limits), set()
    for run in (without_driver, lw.Model.__call__):
        with pytest.raises(lw.Error, match=cause) as caught:
            run(model, steps(count))
        messages.add((type(caught.value), str(caught.value)))
    assert len(messages) == 1


@pytest.mark.parametrize("body", ["h1 = Tanh(h)", _INNER_FOREVER.replace("Mul(i, n12)", "Mul(i, end)")])
def test_a_signal_stops_a_loop(body):
    """Otherwise it would turn until the limit, for minutes."""
    model = compiled(counted(body, trips='""'), loop_iterations=10**9)
    previous, start = signal.signal(signal.SIGVTALRM, signal.default_int_handler), time.process_time()
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.15)
        with pytest.raises(KeyboardInterrupt):
            model(steps(1))
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    assert time.process_time() - start < 20


@pytest.mark.parametrize("body", ["h1 = Tanh(h)", _INNER_FOREVER.replace("Mul(i, n12)", "Mul(i, end)")])
def test_a_stop_ends_a_loop(body):
    model, stop = compiled(counted(body, trips='""'), loop_iterations=10**9), lw.Stop()
    threading.Timer(0.15, stop.set).start()
    with pytest.raises(lw.StoppedError):
        stop.run(model, steps(1))


def test_threads_share_a_driver():
    model, inputs = compiled(LOOPS["an inner loop"]), [steps(count, count) for count in range(2, 34)]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(model, inputs))
    for x, result in zip(inputs, results, strict=True):
        np.testing.assert_array_equal(result, model(x))


def test_a_sequence_that_a_loop_reads_is_refused():
    reading = "h1 = SequenceAt(before, n0)"
    with pytest.raises(lw.UnsupportedError, match="may only append to a sequence"):
        compiled(LOOPS["a sequence that is appended to"].replace("h1 = Add(h, row)", reading))
