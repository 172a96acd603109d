"""Templates beside backends and operators that know nothing of them, and what `explain` says."""

import threading

import numpy as np
import pytest
from core_fakes import Factory, FakeBackend
from core_graphs import assert_agrees, graph_of, randoms

import lanewise as lw
from lanewise.plugin import (
    Builder,
    HostKernel,
    Network,
    Op,
    TensorInfo,
    TensorType,
    Value,
    hookimpl,
    operators,
)


def planned(model):
    return model._executor.first_stage.history.planned


def sandwich(x):
    hidden = lw.ops.relu(lw.ops.tanh(x) @ randoms(4, 4)).reshape(-1, 2)
    return lw.ops.sigmoid(hidden), hidden


@pytest.mark.parametrize("memory", [None, {}, {"imports": True, "exports": True, "mappable": True}])
def test_a_backend_that_needs_concrete_shapes_runs_as_an_island(install, memory):
    factories = None if memory is None else [Factory("npu", **memory)]
    npu = install(FakeBackend("npu", ["MatMul", "Relu"], factories=factories))
    graph = graph_of(sandwich, x=("n", 4))
    model = lw.compile(graph, backends=["npu", "neon"])
    for rows in range(20, 32):
        assert_agrees(model, graph, randoms(rows, 4))
    assert (planned(model), npu.kernels, npu.packs) == (1, 2 * 12, 1)
    assert [it.kernel for it in model.explain().nodes if it.op == "MatMul"] == ["fake_MatMul"]
    assert "fake_Relu" in [it.kernel for it in model.profile({"x": randoms(25, 4)}, runs=1).kernels]
    (reason,) = model.explain().replanning
    assert "backend 'npu' needs concrete shapes" in reason


def test_the_sizes_that_a_graph_reads_as_data_follow_each_call():
    def with_sizes(x):
        sizes = lw.ops.shape(x)
        return x / sizes[0].astype("float32"), sizes, sizes.astype("int32") * 2, lw.ops.range(0, sizes[0], 1)

    graph = graph_of(with_sizes, x=("n", 4))
    model = lw.compile(graph)
    for rows in range(20, 26):
        assert_agrees(model, graph, randoms(rows, 4))
    assert planned(model) == 1


class Doubled(Op, register=False):
    """Its shape rule was written before sizes were traced."""

    def infer_shapes(self, x):
        return [tuple(2 * dim if type(dim) is int else None for dim in x.shape)]


class Doubler(FakeBackend):
    @hookimpl
    def lanewise_create_kernel(self, node):
        assert type(node.output.sizes[0]) is int
        return HostKernel("doubled", lambda x, out: np.copyto(out, np.tile(x, 2)))


def test_a_shape_rule_that_needs_plain_numbers_gets_them_and_explain_names_it(install):
    install(Doubler("npu", ["Doubled"]))
    builder = Builder()
    x = Value(TensorType(np.dtype(np.float32), ("n",)), "x")
    doubled = builder.add(Doubled(), builder.add(operators.Neg(), x))
    network = Network(builder.program([x], [doubled]), (TensorInfo.of("y", doubled.type),))
    model = lw.compile(network, backends=["npu", "neon"])
    for size in range(20, 30):
        given = randoms(size)
        np.testing.assert_array_equal(model(given), np.tile(-given, 2))
    assert any("(Doubled) holds for few sizes" in reason for reason in model.explain().replanning)
    assert "keeps planning: 10 times for 10 new shapes" in repr(model.explain())


def test_a_cycle_of_plans_that_just_misses_the_cache_is_mostly_kept(install, monkeypatch):
    npu = install(FakeBackend("npu"))
    monkeypatch.setattr("lanewise._runtime.cache._MAX_BYTES", 100 * 2 * (4 << 10))
    model = lw.compile(graph_of(lw.ops.relu, x=("n",)), backends=["npu"])
    for size in list(range(1, 106)) * 4:
        model(np.zeros(size, np.float32))
    assert 105 < npu.kernels < 105 + 3 * 40


def test_planning_one_model_holds_up_neither_another_nor_its_own_templates():
    first, second = (lw.compile(graph_of(lw.ops.relu, x=("n",))) for _ in range(2))
    first(randoms(20))
    thread = threading.Thread(target=lambda: (first(randoms(21)), second(randoms(20))))
    with first._executor.planner._lock.held:
        thread.start()
        thread.join(60)
        assert not thread.is_alive()


def test_a_growing_arena_is_seldom_acquired_again():
    model = lw.compile(graph_of(lambda x: lw.ops.softmax(lw.ops.softmax(x)), x=("n", 64)))
    sizes = set()
    for rows in range(100, 200):
        model(randoms(rows, 64))
        sizes.add(model._executor.arenas.idle[0].sizes)
    assert len(sizes) <= 5
