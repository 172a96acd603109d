"""The loop driver, against the reference backend's turns. tests/onnx has the loops that exporters write."""

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops
from lanewise._runtime.executor import Executor

pytestmark = pytest.mark.emulated


def branch_and_inner_loop(x, trips):
    def inner(j, go, total, row):
        return go, total + row, total

    def outer(i, go, total, x):
        row = ops.gather(x, ops.mod(i, 3))
        total, seen = ops.loop(ops.mod(i, 4) + 1, None, total, body=inner, captured=[row])
        (total,) = ops.if_(row[0] > 0, total, then_branch=lambda it: it - 1, else_branch=lambda it: -it)
        return go, total, ops.reduce_max(seen, [0])

    return ops.loop(trips, None, x[0], body=outer, captured=[x])


def ending_in_a_loop(x, trips):
    """The inner loop may have no turn, and the stage after it has no node."""

    def outer(i, go, total):
        return go, *ops.loop(ops.mod(i, 3), None, total, body=lambda j, go, it: (go, it + 1))

    return ops.loop(trips, None, x, body=outer)


def until_a_sum(x, trips):
    """Its stack has to grow, as the number of turns is not known."""

    def body(i, go, total, x):
        return ops.reduce_max(total, keepdims=False) < 900, total + 1, x + total

    return ops.loop(trips * 100, True, x[0], body=body, captured=[x])


def growing(x, trips):
    def body(i, go, rows, x):
        return go, ops.concat([rows, x + ops.reduce_max(rows, [0])], axis=0)

    return ops.loop(trips, None, x, body=body, captured=[x])


def swapping(x, trips):
    """Its outputs are its inputs and a constant, so all that it does is copy."""
    return ops.loop(trips, None, x, x[:1], body=lambda i, go, a, b: (go, b, a, i, np.int8([1, 2])))


def two_sequences(x, trips):
    def body(total, a, b):
        return total + a * b, total

    return ops.scan(x[0], x, ops.concat([x[1:], x[:1]], axis=0), body=body, num_scan_inputs=2)


def models(function, **options):
    graph = lw.Graph()
    results = function(graph.input("x", ("rows", 5), np.int32), graph.input("trips", (), np.int64))
    for at, result in enumerate(results):
        graph.output(f"y{at}", result)
    return lw.compile(graph, backends=["neon"], **options), lw.compile(graph, backends=["ref"])


def assert_agree(native, reference, rows, trips):
    x = np.arange(rows * 5, dtype=np.int32).reshape(rows, 5) % 7 - 3
    inputs = {"x": x, "trips": np.int64(trips)}
    for actual, expected in zip(native.run(inputs).values(), reference.run(inputs).values(), strict=True):
        np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize(
    "function", [branch_and_inner_loop, ending_in_a_loop, until_a_sum, growing, swapping, two_sequences]
)
def test_the_driver_runs_most_turns_and_agrees_with_the_reference(function, monkeypatch):
    native, reference = models(function, threads=2)
    for rows, trips in (3, 0), (3, 1), (4, 7), (40, 40):
        assert_agree(native, reference, rows, trips)
    turns, run_body = [], Executor._run_body
    monkeypatch.setattr(Executor, "_run_body", lambda *given: turns.append(1) or run_body(*given))
    native(np.ones((40, 5), np.int32), 40)
    assert len(turns) < 20


def test_values_of_many_axes_are_left_to_core():
    def deep(x, trips):
        x = ops.reshape(x, [-1, 5, 1, 1, 1, 1, 1, 1])
        return ops.loop(trips, None, x, body=lambda i, go, it: (go, it + 1, it))

    assert_agree(*models(deep), rows=2, trips=5)


def test_a_saved_loop_gives_the_same(tmp_path):
    native, reference = models(branch_and_inner_loop)
    native.save(tmp_path / "loop.lw")
    assert_agree(lw.compile(tmp_path / "loop.lw"), reference, rows=3, trips=9)
