"""A backend that refuses a concrete shape hands its nodes to the next one."""

import pickle

import numpy as np
import pytest
from core_compilers import REWRITES, CompiledKernel, Compiler
from core_fakes import FakeBackend
from core_graphs import assert_agrees, graph_of, network_of, randoms, value

import lanewise as lw
import lanewise_neon._registry
from lanewise import ops
from lanewise.plugin import Builder, Value, hookimpl, operators

LAYERS = ["Conv", "Relu", "Add", "Mul", "MatMul"]
SMALL, LARGE = randoms(1, 2, 4, 4), randoms(1, 2, 9, 4)


def two_layers():
    def layers(x):
        hidden = ops.relu(ops.conv(ops.sin(x), randoms(2, 2, 3, 3), pads=1))
        return ops.softmax(ops.flatten(hidden @ randoms(4, 4))), hidden

    return graph_of(layers, x=(1, 2, "height", 4))


def backend_by_operator(model):
    return {op: it.backend for it in model.explain().nodes for op in (it.op, *it.fused)}


@pytest.mark.parametrize("form", REWRITES)
@pytest.mark.parametrize("step", ["reason", "create", "configure", "prepare", "compile"])
def test_only_the_refused_shape_goes_to_the_next_backend(install, form, step):
    npu = install(Compiler(takes=LAYERS, form=form, refuses_in=step, room=50, channels_last=False))
    graph = two_layers()
    model = lw.compile(graph, backends=["npu", "neon"], threads=1)

    for x, backends in (LARGE, {"neon"}), (SMALL, {"npu", "neon"}):
        assert_agrees(model, graph, x)
        assert {it.backend for it in model.explain().nodes if it.kernel != "view"} == backends
        assert bool(npu.ran) == ("npu" in backends)

    first = model.explain().handovers[0]
    assert (first.backend, first.shapes, first.takers) == ("npu", "[1,2,9,4]", ("neon",))
    assert first.reason == "too large for npu" and first.reason in str(model.explain())
    kernels = npu.kernels
    assert_agrees(model, graph, LARGE)
    assert npu.kernels == kernels


def test_the_other_nodes_stay_and_their_kernels_are_made_once(install):
    npu = install(Compiler(form="nodes", room=10))
    graph = graph_of(lambda x: ops.relu(ops.tile(ops.sin(x), [4])), x=(8,))
    model = lw.compile(graph, backends=["npu", "neon"])
    assert_agrees(model, graph, randoms(8))
    assert backend_by_operator(model) == {"Sin": "npu", "Tile": "npu", "Relu": "neon"}
    assert model.explain().nodes[-1].refusals == {"npu": "too large for npu"}
    assert [(it.source, it.target) for it in model.explain().edges] == [("npu", "neon")]
    assert (npu.kernels, npu.compiles) == (3, 3)


def test_only_the_refused_part_of_an_expansion_leaves(install):
    class ByParts(Compiler):
        @hookimpl
        def lanewise_create_kernel(self, node):
            return None if len(node.op.parts()) > 1 else super().lanewise_create_kernel(node)

    npu = install(ByParts(room=10))
    graph = graph_of(lambda x: ops.relu(ops.tile(ops.sin(x), [4])), x=(8,))
    assert_agrees(lw.compile(graph, backends=["npu", "neon"]), graph, randoms(8))
    assert len(npu.ran) == 2


@pytest.mark.parametrize("form", ["subgraph", "opaque nodes"])
def test_nodes_go_down_the_list_and_the_error_has_every_reason(install, form):
    dsp = Compiler("dsp", form=form, room=100)
    install(Compiler(form=form, room=10), dsp)
    graph = graph_of(lambda x: ops.relu(x * 2), x=("n",))
    model = lw.compile(graph, backends=["npu", "dsp"])
    assert_agrees(model, graph, randoms(50))
    assert dsp.ran
    with pytest.raises(
        lw.UnsupportedError, match=r"(?s)npu: too large for npu\n  dsp: too large for dsp.*'ref'"
    ):
        model(randoms(500))
    assert_agrees(model, graph, randoms(5))

    model = lw.compile(graph, backends=["npu", "dsp", "ref"])
    assert_agrees(model, graph, randoms(500))
    assert [*model.explain().nodes[0].refusals] == ["npu", "dsp"]


def test_the_error_has_the_reason_of_a_backend_that_lacks_the_operator(install):
    install(Compiler(room=10), FakeBackend("dsp", ["Sin"]))
    with pytest.raises(lw.UnsupportedError, match=r"Relu.*\n  npu: too large for npu\n  dsp: only Sin"):
        lw.compile(graph_of(ops.relu, x=(50,)), backends=["npu", "dsp"])


def test_heavy_work_that_reaches_the_reference_warns(install):
    install(Compiler(room=10))
    with pytest.warns(lw.FallbackWarning, match="npu: too large for npu"):
        model = lw.compile(graph_of(lambda x: x @ randoms(4, 4), x=(8, 4)), backends=["npu", "ref"])
    assert model.explain().nodes[0].is_fallback


def test_any_other_exception_is_still_an_error(install):
    npu = install(Compiler())
    npu.compile = lambda program: 1 / 0
    with pytest.raises(lw.BackendError, match="ZeroDivisionError"):
        lw.compile(graph_of(ops.relu, x=(4,)), backends=["npu", "neon"])


@pytest.mark.parametrize("takes", [None, ["Mul"]])
def test_a_loop_whose_tensor_outgrows_the_device(install, takes):
    npu = install(Compiler(takes=takes, room=4))
    body, turn, going, x = Builder(), value("int64", ()), value("bool", ()), value("float32", (None,))
    grown = body.add(operators.Concat(axis=0), x, body.add(operators.Mul(), x, Value.of(2, np.float32)))
    outer, turns, start = Builder(), value("int64", (), "turns"), value("float32", (1,), "x")
    loop = operators.Loop(body=body.program([turn, going, x], [going, grown]), carried=1)
    results = outer.add_all(loop, [turns, Value.of(True), start])
    model = lw.compile(network_of(outer, [turns, start], results), backends=["npu", "neon"])
    for _ in range(2):
        assert model(5, [1]).tolist() == [2 ** it.bit_count() for it in range(32)]
    assert npu.ran == [[(1,)], [(2,)], [(4,)]] * 2
    assert [it.shapes for it in model.explain().handovers] == ["[8]", "[16]"]


@pytest.mark.parametrize("takes", [None, ["Relu"]])
def test_a_session_whose_cache_outgrows_the_device(install, takes):
    npu = install(Compiler(takes=takes, room=2))
    graph = lw.Graph()
    past, x = graph.input("past.k", ("n",), "float32"), graph.input("x", (1,), "float32")
    graph.output("present.k", cache := ops.concat([past, x], axis=0))
    graph.output("y", ops.relu(cache))
    model = lw.compile(graph, backends=["npu", "neon"])
    session = model.session()
    assert [session([it]).tolist() for it in (1, -2, 3, 4, -5)][-1] == [1, 0, 3, 4, 0]
    assert npu.ran and model.explain().handovers


@pytest.mark.parametrize("takes", [None, ["NonZero"]])
def test_a_node_that_is_sized_by_data(install, takes):
    install(Compiler(takes=takes, form="nodes", refuses_in="create", room=4))
    graph = graph_of(lambda x: ops.non_zero(ops.relu(x)), x=("n",))
    model = lw.compile(graph, backends=["npu", "neon"])
    for size, backend in (3, "npu"), (30, "neon"):
        assert_agrees(model, graph, randoms(size))
        assert backend_by_operator(model)["NonZero"] == backend


@pytest.mark.parametrize("size", [4, "n"])
def test_a_subgraph_kernel_without_compute_refuses_a_node_that_is_sized_by_data(install, monkeypatch, size):
    monkeypatch.delattr(CompiledKernel, "compute")
    install(Compiler(takes=["NonZero"]))
    graph = graph_of(lambda x: ops.non_zero(ops.relu(x)), x=(size,))
    model = lw.compile(graph, backends=["npu", "neon"])
    assert_agrees(model, graph, randoms(4))
    assert "depends on the data" in model.explain().handovers[0].reason


@pytest.mark.filterwarnings("ignore::lanewise.FallbackWarning")
@pytest.mark.parametrize("form", REWRITES)
def test_a_run_of_which_only_a_part_waits_for_a_node_that_is_sized_by_data(install, form):
    install(Compiler(takes=["Sin", "Add"], form=form, room=4))
    graph = graph_of(lambda x: ops.sin(x) + ops.unique(x)[0], x=("n",))
    model = lw.compile(graph, backends=["npu", "neon", "ref"])
    for size in 3, 9:
        assert_agrees(model, graph, randoms(size))
        assert bool(model.explain().handovers) == (size == 9)


def test_a_backend_with_templates_refuses_a_range_of_sizes(install, monkeypatch):
    create_kernel = lanewise_neon._registry.create_kernel
    monkeypatch.setattr(
        lanewise_neon._registry,
        "create_kernel",
        lambda node, device: "too long" if node.output.sizes[0] > 40 else create_kernel(node, device),
    )
    dsp = install(Compiler("dsp"))
    graph = graph_of(lambda x: ops.relu(x @ randoms(4, 4)), x=("n", 4))
    model = lw.compile(graph, backends=["neon", "dsp"], threads=1)
    for rows in 39, 41, 40, 42, 43:
        assert_agrees(model, graph, randoms(rows, 4))
    assert dsp.ran == [[(41, 4)], [(42, 4)], [(43, 4)]]
    assert model._executor.planner.templates_made == 2


@pytest.mark.parametrize("store", ["compiled", "packed"])
def test_the_compilers_refusal_is_saved_for_that_shape(install, tmp_path, store):
    npu = install(Compiler(takes=LAYERS, store=store, room=50, channels_last=False))
    graph = two_layers()
    model = lw.compile(graph, backends=["npu", "neon"], threads=1)
    model(SMALL), model(LARGE)
    model.save(tmp_path / "net.lw")
    for reopened in lw.compile(tmp_path / "net.lw"), pickle.loads(pickle.dumps(model)):
        npu.compiles, npu.ran = 0, []
        assert_agrees(reopened, graph, SMALL)
        assert_agrees(reopened, graph, LARGE)
        assert (npu.compiles, len(npu.ran)) == (0, 1)
        assert [it.reason for it in reopened.explain().handovers] == ["too large for npu"]
