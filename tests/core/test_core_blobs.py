"""The store of compiled blobs, through `Weights.compiled` and through `Weights.packed`."""

import pickle

import numpy as np
import pytest
from core_compilers import Compiler
from core_graphs import assert_agrees, graph_of, randoms

import lanewise as lw
from lanewise import ops
from lanewise._ir.digest import digest
from lanewise._runtime import cache
from lanewise._saved import container
from lanewise.plugin import Builder, ModelFile, Op, Quantized, TensorType, Value, operators

TAKES = ["Conv", "Relu", "Mul"]
GRAPH = graph_of(
    lambda x: ops.relu(ops.softmax(ops.relu(ops.conv(x, randoms(2, 2, 3, 3), pads=1))) * randoms(4)),
    x=("batch", 2, 4, 4),
)


@pytest.fixture(params=["compiled", "packed"])
def store(request):
    return request.param


@pytest.fixture
def npu(install, store):
    return install(Compiler(takes=TAKES, store=store, channels_last=True))


@pytest.fixture
def path(npu, tmp_path):
    """A saved model with blobs for two subgraphs, at three batch sizes."""
    model = lw.compile(GRAPH, backends=["npu", "neon"], threads=1)
    assert compiles(npu, model, 1, 2, 3) == 6
    model.save(tmp_path / "net.lw")
    return tmp_path / "net.lw"


def compiles(npu, model, *batches):
    npu.compiles = 0
    for batch in batches:
        assert_agrees(model, GRAPH, randoms(batch, 2, 4, 4))
    return npu.compiles


def entries(path):
    return container.read_index(ModelFile(path))["blobs"]


@pytest.mark.parametrize("form", ["nodes", "opaque", "opaque nodes"])
def test_blobs_are_saved_and_pickled_whatever_the_backend_makes_of_its_run(install, store, form, tmp_path):
    npu = install(Compiler(takes=TAKES, form=form, store=store))
    model = lw.compile(GRAPH, backends=["npu", "neon"], threads=1)
    assert compiles(npu, model, 1, 2)
    model.save(tmp_path / "net.lw")
    assert compiles(npu, lw.compile(tmp_path / "net.lw"), 1, 2) == 0
    assert compiles(npu, pickle.loads(pickle.dumps(model)), 1, 2) == 0


@pytest.mark.filterwarnings("ignore::lanewise.FallbackWarning")
def test_no_other_backend_and_no_setting_of_the_cpu_counts(npu, path, monkeypatch):
    monkeypatch.setenv("LANEWISE_ISA", "scalar")
    assert compiles(npu, lw.compile(path, threads=2), 3, 1, 2) == 0
    assert compiles(npu, lw.compile(path, backends=["npu", "ref"]), 3, 1, 2) == 0
    assert compiles(npu, lw.compile(path), 4) == 2


def test_another_compiler_compiles_again_and_the_stale_blobs_go(npu, store, path):
    npu.version = npu.description = "sdk 2"
    model = lw.compile(path)
    assert compiles(npu, model, 1) == 2
    model.save(path)
    assert len(entries(path)) == 2


@pytest.mark.parametrize("error", [lw.BackendError, ImportError])
def test_a_failure_to_compile_says_that_the_saved_blobs_are_another_compilers(npu, path, error):
    def no_compiler(program):
        raise error("no compiler here")

    npu.version = npu.description = "sdk 2"
    npu.compile = no_compiler
    with pytest.raises(lw.BackendError, match=r"no compiler here .*blobs are from .*, not 'sdk 2"):
        compiles(npu, lw.compile(path), 1)


def test_only_packed_blobs_depend_on_the_plugins_code(npu, store, path, monkeypatch):
    monkeypatch.setattr("lanewise._saved.fingerprint._contents", lambda paths: 7)
    assert compiles(npu, lw.compile(path), 1) == {"packed": 2, "compiled": 0}[store]


def test_a_subgraph_with_other_bounds_gets_no_saved_blob(npu, path):
    npu.takes = ["Conv", "Mul"]  # Each subgraph keeps its constants and its shapes, but loses its Relu.
    assert compiles(npu, lw.compile(path), 1) == 2


def test_blobs_that_no_call_has_used_survive_another_saving(npu, path):
    model = lw.compile(path)
    assert compiles(npu, model, 2, 4) == 2
    model.save(path)
    assert len(entries(path)) == 8
    assert compiles(npu, pickle.loads(pickle.dumps(lw.compile(path))), 1, 2, 3, 4) == 0


def test_a_file_does_not_grow_for_ever(npu, path, monkeypatch):
    monkeypatch.setattr("lanewise._saved.blobs._MAX_FOR_A_NODE", 3)
    model = lw.compile(path)
    compiles(npu, model, 4, 5)
    model.save(path)
    assert len(entries(path)) == 6 and compiles(npu, lw.compile(path), 4, 5) == 0


def test_a_damaged_blob_never_reaches_the_device(npu, path):
    data = bytearray(path.read_bytes())
    data[entries(path)[0][-1][0] + 900] ^= 1
    with pytest.raises(lw.ModelError, match="damaged"):
        compiles(npu, lw.compile(data), 1)
    assert compiles(npu, lw.compile(lw.load(data), backends=["npu", "neon"]), 1) == 2


def test_without_packing_a_file_has_no_blobs(npu, path):
    lw.compile(path).save(path, packed=False)
    assert compiles(npu, lw.compile(path), 1) == 2


@pytest.mark.parametrize(("limit", "value", "kept"), [("COMPILED_PLANS", 6, 6), ("BLOB_BYTES", 0, 4)])
def test_each_subgraph_keeps_only_so_many_blobs(npu, store, monkeypatch, limit, value, kept):
    monkeypatch.setattr(cache, f"_MAX_{limit}", value)
    model = lw.compile(GRAPH, backends=["npu", "neon"], threads=1)
    compiles(npu, model, *range(2, 20))
    assert model.explain().weight_bytes == 2 * kept * 1000
    on_device = [block for block in npu.factories[0].manager.live if block.memory.size == 1000]
    assert len(on_device) == {"packed": 2 * kept, "compiled": 0}[store]


def test_equal_subgraphs_share_a_blob(install):
    npu = install(Compiler(takes=["Relu"]))
    lw.compile(graph_of(lambda x: ops.relu(ops.sin(ops.relu(x))), x=(4,)), backends=["npu", "neon"])
    assert npu.compiles == 1


@pytest.mark.parametrize("dtype", ["S1000", [("code", "<u4"), ("data", "u1", (4,))]])
def test_a_packed_blob_may_be_text_or_records(install, tmp_path, dtype):
    npu = install(Compiler(store="packed"))
    npu.factories, npu.pack = None, lambda program: np.frombuffer(npu.compile(program), dtype)
    lw.compile(graph_of(ops.relu, x=(4,)), backends=["npu"]).save(tmp_path / "net.lw")
    assert lw.compile(tmp_path / "net.lw")([1, -2, 3, -4]).tolist() == [1, 0, 3, 0]
    assert npu.compiles == 1


def test_the_digest_and_the_compiler_share_one_call_of_an_accessor(install):
    install(Compiler())
    graph, calls = lw.Graph(), []
    weights = graph.constant(lambda array: calls.append(array.fill(1)), shape=(80, 80), dtype="float32")
    graph.output("y", graph.input("x", (2, 80), "float32") @ weights)
    lw.compile(graph, backends=["npu"])
    assert len(calls) == 1


def test_a_blob_must_be_bytes(install):
    install(Compiler()).compile = lambda program: "blob"
    with pytest.raises(lw.BackendError, match="returned str, not bytes"):
        lw.compile(graph_of(ops.relu, x=(4,)), backends=["npu"])


def test_a_digest_covers_all_that_a_program_computes_and_no_name():
    def program(size=4, alpha=0.1, last=1, scale=0.5, swapped=False, name="x"):
        x, builder = Value(TensorType(np.dtype(np.float32), (size, 300)), name), Builder(name)
        scales = Quantized.of("int8", [1] * 150 + [scale] + [1] * 149, axis=0)
        y = builder.add(operators.LeakyRelu(alpha), x)
        y = builder.add(operators.Sub(), *((x, y) if swapped else (y, x)))
        y = builder.add(operators.Mul(), y, Value.of([0] * 299 + [last], scales, name))
        return digest(builder.program([x], [y]))

    changes = [{"size": 5}, {"alpha": 0.2}, {"last": 2}, {"scale": 0.25}, {"swapped": True}]
    assert len({program(), program(name="other"), *(program(**it) for it in changes)}) == 1 + len(changes)


def test_a_digest_covers_the_nodes_that_an_operator_holds():
    class Held(Op, domain="test", register=False):
        nodes: tuple

    def held(alpha=0.1, factor=0.0, reads_result=True):
        x, builder = Value(TensorType(np.dtype(np.float32), (4,))), Builder()
        y = builder.add(operators.LeakyRelu(alpha), x)
        builder.add(operators.Mul(), y if reads_result else x, Value.of(np.float32(factor)))
        return digest(Held(tuple(builder.nodes)))

    assert len({held(), held(), held(alpha=0.2), held(factor=-0.0), held(reads_result=False)}) == 4


def test_explain_and_profile_count_the_parts_of_a_large_subgraph(install):
    def layers(x):
        for _ in range(20):
            x = ops.sin(ops.relu(x) * 2)
        return ops.abs(ops.cos(ops.relu(x)))

    install(Compiler())
    model = lw.compile(graph_of(layers, x=(4,)), backends=["npu"])
    summary = "63 operators: 21 Relu, 20 Mul, 20 Sin, 1 Cos, 1 more"
    assert len(model.explain().nodes[0].fused) == 62
    assert summary in str(model.explain()) and summary in str(model.profile({"x": randoms(4)}, runs=1))
