"""A `Stop` on backends that know nothing of it."""

import numpy as np
import pytest
from core_fakes import Factory, FakeBackend, Kernel
from core_graphs import graph_of

import lanewise as lw
from lanewise import ops

X = np.float32([1, -2, 3])


def chain(x):
    return ops.exp(ops.relu(ops.sin(x)))


@pytest.mark.parametrize("memory", ["host", "own", "importing"])
@pytest.mark.parametrize("takes", [None, ["Sin", "Exp"]], ids=["between kernels", "between tasks"])
def test_a_stop_ends_the_run_before_its_next_kernel(install, monkeypatch, memory, takes):
    factories = None if memory == "host" else [Factory("npu/memory", imports=memory == "importing")]
    npu, stop, run = install(FakeBackend("npu", takes, factories=factories)), lw.Stop(), Kernel.run
    model = lw.compile(graph_of(chain, x=(3,)), backends=["npu", "ref"])

    with monkeypatch.context() as patch, pytest.raises(lw.StoppedError, match="the run was stopped"):
        patch.setattr(Kernel, "run", lambda *given: (run(*given), stop.set()))
        stop.run(model, X)

    assert npu.ran == ["Sin"]
    np.testing.assert_allclose(model(X), np.exp(np.maximum(np.sin(X), 0)), 1e-6)


def test_a_stop_that_is_set_refuses_every_kind_of_call_until_it_is_cleared():
    model, stop = lw.compile(graph_of(chain, x=(3,))), lw.Stop()
    calls = [model, lambda x: model.run({"x": x})["y0"], model.session(), lw.jit(chain), chain, ops.non_zero]
    for call in calls:
        for _ in range(4):  # A session binds a run that repeats.
            stop.set()
            with pytest.raises(lw.StoppedError):
                stop.run(call, X)
            expected = call(X)
            stop.clear()
            np.testing.assert_array_equal(stop.run(call, X), expected)


def test_compiling_is_not_stopped():
    stop = lw.Stop()
    stop.set()
    model = stop.run(lw.compile, graph_of(lambda x: x @ np.eye(64, dtype=np.float32), x=(8, 64)))
    assert model(np.ones((8, 64), np.float32)).sum() == 512
