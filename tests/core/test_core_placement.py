"""Which backend gets each node, in what form, and what is said when none can."""

import warnings

import numpy as np
import pytest
from core_fakes import FakeBackend
from core_graphs import assert_agrees, graph_of, operators_of, randoms

import lanewise as lw
from lanewise import ops, plugin


def test_exactly_the_named_backends_are_used_and_every_refusal_is_listed(install):
    install(FakeBackend("npu", ["Relu"]))
    with pytest.raises(lw.UnsupportedError) as caught:
        lw.compile(graph_of(lambda x: ops.cos(ops.relu(ops.sin(x))), x=(4,)), backends=["npu"])
    message = str(caught.value)
    assert "(Sin of float32[4])" in message and "(Cos of float32[4])" in message
    assert "npu: only Relu" in message and "backends=['npu', 'ref']" in message


def test_heavy_work_on_the_reference_warns_once(install):
    install(FakeBackend("npu", ["Relu"]))
    graph = graph_of(lambda x: ops.relu(x @ randoms(4, 4)) @ randoms(4, 2), x=(1, 4))
    with pytest.warns(lw.FallbackWarning, match=r"(?s)MatMul.*npu: only Relu.*MatMul") as caught:
        lw.compile(graph, backends=["npu", "ref"])
    assert len(caught) == 1
    with warnings.catch_warnings(action="error"):
        lw.compile(graph, backends=["ref"])
        lw.compile(graph_of(ops.sin, x=(4,)), backends=["npu", "ref"])


@pytest.mark.parametrize("shape", [(32, 32), ("n",)])
def test_any_real_work_on_the_reference_warns_and_is_listed_first(install, shape):
    install(FakeBackend("npu", ["Relu"]))
    with pytest.warns(lw.FallbackWarning, match="Sin.*npu: only Relu"):
        model = lw.compile(graph_of(lambda x: ops.sin(ops.relu(x)), x=shape), backends=["npu", "ref"])
    explanation, profile = model.explain(), model.profile({"x": randoms(*(32,) * len(shape))}, runs=1)
    for report, rows in (explanation, explanation.nodes), (profile, profile.kernels):
        assert [row.op for row in rows if row.backend != "core"] == ["Relu", "Sin"]
        assert repr(report).index("Sin") < repr(report).index("Relu")


def test_an_expansion_is_tried_before_the_next_backend(install):
    install(FakeBackend("npu", ["MatMul", "Add"]))
    graph = graph_of(lambda x: ops.gemm(x, randoms(3, 4), randoms(3), trans_b=True), x=(2, 4))
    model = lw.compile(graph, backends=["npu", "ref"])
    assert [(node.op, node.backend) for node in model.explain().nodes] == [("MatMul", "npu"), ("Add", "npu")]
    assert_agrees(model, graph, randoms(2, 4))


def test_constants_and_shape_arithmetic_need_no_backend(install):
    npu = install(FakeBackend("npu", ["Add"]))

    def with_positions(x):
        return x + ops.cast(ops.range(0, ops.shape(x)[1] * 2, 2), to="float32") * ops.sin(np.float32(3))

    graph = graph_of(with_positions, x=(1, "n"))
    model = lw.compile(graph, backends=["npu"])
    for length in 3, 5:
        assert_agrees(model, graph, randoms(1, length))
    assert npu.ran == ["Add", "Add"]
    assert operators_of(model) == ["Add"]


def test_float16_stays_wide_between_the_nodes_of_a_backend_without_it(install):
    install(FakeBackend("npu"))
    weights = randoms(4, 4).astype(np.float16)
    graph = graph_of(lambda x: ops.sin(ops.transpose(x @ weights)), "float16", x=(2, 4))
    model = lw.compile(graph, backends=["npu"])
    assert operators_of(model) == ["Cast", "MatMul", "Transpose", "Sin", "Cast"]
    assert_agrees(model, graph, randoms(2, 4).astype(np.float16), tolerance=4e-3)


def test_a_cast_to_float16_and_back_still_rounds(install):
    install(FakeBackend("npu"))
    graph = graph_of(lambda x: ops.cast(ops.abs(ops.cast(x, to="float16")), to="float32"), x=(1,))
    assert lw.compile(graph, backends=["npu"])([2049.0]) == [2048]


def test_a_backend_is_offered_its_nodes_in_the_longest_runs(install):
    npu = install(FakeBackend("npu", ["Relu", "Abs", "Add"]))

    def interleaved(x):
        a, b = ops.relu(x), ops.sin(x)
        return ops.abs(a) + ops.cos(b)

    lw.compile(graph_of(interleaved, x=(4,)), backends=["npu", "ref"])
    assert npu.subgraphs == [["Relu", "Abs"], ["Add"]]


def _raises(subgraph):
    raise RuntimeError("the compiler gave up")


def _drops_outputs(subgraph):
    return plugin.Program(subgraph.inputs, subgraph.nodes, ())


@pytest.mark.parametrize(
    ("rewrite", "reason"), [(_raises, "gave up"), (_drops_outputs, "number or the types")]
)
def test_nodes_whose_rewrite_fails_go_to_the_next_backend(install, rewrite, reason):
    install(FakeBackend("npu", rewrite=rewrite, channels_last=True))
    graph = graph_of(lambda x: ops.relu(ops.max_pool(x, kernel_shape=(2, 2))), x=(1, 2, 4, 4))
    model = lw.compile(graph, backends=["npu", "ref"])
    assert all(node.backend == "ref" and reason in node.refusals["npu"] for node in model.explain().nodes)
    assert_agrees(model, graph, randoms(1, 2, 4, 4))
    with pytest.raises(lw.BackendError, match=reason):
        lw.compile(graph, backends=["npu"])


def test_a_fused_chain_runs_in_parts_where_its_kernel_declines(install):
    install(FakeBackend("npu", rewrite=lambda subgraph: plugin.fuse_epilogues(subgraph, lambda node: True)))
    graph = graph_of(lambda x, y: ops.relu(x @ randoms(4, 4) + y), x=("n", 4), y=("m", 4))
    model = lw.compile(graph, backends=["npu"])
    assert [(node.op, node.fused) for node in model.explain().nodes] == [("MatMul", ("Add", "Relu"))]
    for rows in 3, 1:
        assert_agrees(model, graph, randoms(rows, 4), randoms(3, 4, seed=1))


def test_a_backend_that_raises_is_named(install, monkeypatch):
    install(FakeBackend("npu"))
    monkeypatch.setattr("core_fakes.Kernel.prepare", lambda self, weights: 1 / 0)
    with pytest.raises(lw.BackendError, match=r"'npu' failed while preparing .*Relu.*ZeroDivisionError"):
        lw.compile(graph_of(ops.relu, x=(4,)), backends=["npu"])


def test_aliases_letter_case_and_the_environment_choose_backends(install, monkeypatch):
    install(FakeBackend("npu"))
    graph = graph_of(ops.relu, x=(4,))
    monkeypatch.setenv("LANEWISE_BACKENDS", "NPU, ref")
    assert lw.compile(graph).explain().nodes[0].backend == "npu"
    assert lw.compile(graph, backends=["CpuRef"]).explain().nodes[0].backend == "ref"


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"backends": ["tpu"]}, lw.BackendError, "unknown backend 'tpu'; installed: .*ref.*lanewise-tpu"),
        ({"backends": []}, lw.InputError, "backends is empty"),
        ({"threads": 0}, lw.InputError, "threads must be a whole number"),
        ({"precision": "int4"}, lw.InputError, "'float32' or 'float16'"),
        ({"options": {"ref": {"speed": 1}}}, lw.InputError, "unknown option 'speed'"),
        ({"options": {"tpu": {}}}, lw.BackendError, "unknown backend 'tpu'"),
        ({"limits": {"width": 1}}, lw.InputError, "unknown limit 'width'"),
        ({"shapes": {"z": (4,)}}, lw.InputError, r"unknown input 'z'.*\['x'\]"),
        ({"shapes": {"x": (5,)}}, lw.InputError, r"has shape \[4\], so it cannot be \[5\]"),
        ({"outputs": ["z"]}, lw.InputError, "no value called 'z'"),
    ],
)
def test_a_bad_argument_is_named(arguments, error, message):
    with pytest.raises(error, match=message):
        lw.compile(graph_of(ops.relu, x=(4,)), **arguments)
