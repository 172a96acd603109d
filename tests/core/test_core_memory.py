"""Factories, managers, crossings between backends, and buffers that share memory."""

import copy
import gc
import itertools
import pickle

import numpy as np
import pytest
from core_fakes import Factory, FakeBackend, Kernel, Manager
from core_graphs import assert_agrees, graph_of, randoms
from hypothesis import given, settings
from hypothesis import strategies as st

import lanewise as lw
from lanewise import ops, plugin
from lanewise._planning.arena import Lifetime, assign_offsets

SHARED = {"mappable": True, "imports": True, "exports": True}


def crossings(model):
    return [(edge.source, edge.target, edge.strategy) for edge in model.explain().edges]


def sandwich(x):
    return ops.relu(ops.sin(ops.relu(x)))


def test_registry_keeps_the_first_factory_of_an_id_and_knows_no_others():
    registry, first = plugin.TensorHandleFactoryRegistry(), Factory("a")
    registry.register_factory(first)
    registry.register_factory(Factory("a"))
    assert registry.get_factory("a") is first
    assert registry.get_factory("b") is None
    assert registry.memory_managers == [first.manager]


def test_registry_acquires_and_releases_with_every_manager():
    registry, managers = plugin.TensorHandleFactoryRegistry(), [Manager(), Manager()]
    for manager in managers:
        registry.register_memory_manager(manager)
    arenas = registry.acquire_memory({managers[0]: 100})
    assert [manager.sizes for manager in managers] == [[100], [1]]
    registry.release_memory(arenas)
    assert [manager.live for manager in managers] == [[], []]

    managers[1].is_full = True
    with pytest.raises(lw.BackendError, match="full"):
        registry.acquire_memory({})
    assert managers[0].live == []


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickle.dumps])
def test_registry_cannot_be_copied(duplicate):
    with pytest.raises(TypeError, match="cannot be copied"):
        duplicate(plugin.TensorHandleFactoryRegistry())


def test_a_backend_with_its_own_memory_takes_part_of_a_graph(install):
    memory = Factory("npu")
    npu = install(FakeBackend("npu", ["Relu"], factories=[memory]))
    graph = graph_of(sandwich, x=(2, 8))
    model = lw.compile(graph, backends=["npu", "ref"])
    assert_agrees(model, graph, randoms(2, 8))
    assert [(node.backend, node.refusals) for node in model.explain().nodes] == [
        ("npu", {}),
        ("ref", {"npu": "only Relu"}),
        ("npu", {}),
    ]
    assert crossings(model) == [("npu", "ref", "copy"), ("ref", "npu", "copy")]
    assert npu.ran == ["Relu", "Relu"]
    assert memory.counts == {"write": 2, "read": 2}


def test_a_value_is_copied_once_however_many_read_it_there(install):
    memory = Factory("npu")
    install(FakeBackend("npu", ["Relu", "Abs", "Add"], factories=[memory]))

    def fan_out(x):
        y = ops.sin(x)
        return ops.relu(y) + ops.abs(ops.reshape(y, (1, 8)))

    graph = graph_of(fan_out, x=(8,))
    model = lw.compile(graph, backends=["npu", "ref"])
    assert_agrees(model, graph, randoms(8))
    assert crossings(model) == [("ref", "npu", "copy")]
    assert memory.counts == {"write": 1, "read": 1}


def test_memory_that_can_be_imported_is_not_copied(install):
    memory = Factory("npu", **SHARED)
    install(FakeBackend("npu", ["Relu"], factories=[memory]))
    graph = graph_of(sandwich, x=(2, 8))
    model = lw.compile(graph, backends=["npu", "ref"])
    x = plugin.aligned_empty((2, 8), np.float32)
    x[...] = randoms(2, 8)
    assert_agrees(model, graph, x)
    assert crossings(model) == [("npu", "ref", "export"), ("ref", "npu", "export")]
    assert memory.counts == {"import": 3}


def test_a_result_does_not_overwrite_memory_that_an_input_is_imported_from(install, monkeypatch):
    first, second = Factory("first", **SHARED), Factory("second", sub_tensors=True, **SHARED)
    install(FakeBackend("maker", ["Sin", "Abs"], factories=[first]))
    splitter = install(FakeBackend("splitter", ["Split"], factories=[second]))
    install(FakeBackend("adder", ["Add"], factories=[first, second], in_place=True))

    def formula(x):
        whole = ops.sin(x)
        return ops.abs(whole + ops.split(whole, np.array([1, 1]), axis=0)[0])

    def run(kernel, inputs, outputs, scratch, run=Kernel.run):
        # A real kernel would overwrite the first row, and then broadcast it to the second.
        assert len(inputs) == 1 or not np.shares_memory(inputs[1].array, outputs[0].array)
        run(kernel, inputs, outputs, scratch)

    monkeypatch.setattr(Kernel, "run", run)
    graph = graph_of(formula, x=(2, 64))
    assert_agrees(lw.compile(graph, backends=["maker", "splitter", "adder"]), graph, randoms(2, 64))
    assert second.counts["import"] and not splitter.ran


def test_misaligned_buffers_are_copied_instead(install):
    memory = Factory("npu", **SHARED)
    install(FakeBackend("npu", factories=[memory]))
    model = lw.compile(graph_of(ops.relu, x=(8,)), backends=["npu"])
    x, y = (plugin.aligned_empty(9, np.float32)[1:] for _ in range(2))
    x[...] = randoms(8)
    assert model.run({"x": x}, out={"y0": y})["y0"] is y
    np.testing.assert_array_equal(y, np.maximum(x, 0))
    assert memory.counts == {"declined": 2, "write": 1, "read": 1}
    assert len(memory.manager.live) == 1  # The arena alone.


def test_a_value_goes_to_the_factory_that_its_readers_take_too(install):
    private, common = Factory("a.private"), Factory("a.common")
    install(
        FakeBackend("a", ["Relu"], factories=[private, common]),
        FakeBackend("b", ["Sin"], factories=[Factory("b.private"), common]),
    )
    graph = graph_of(sandwich, x=(8,))
    model = lw.compile(graph, backends=["a", "b"])
    assert_agrees(model, graph, randoms(8))
    assert crossings(model) == [("a", "b", "direct"), ("b", "a", "direct")]
    assert not common.counts


def test_arenas_are_given_back_on_request_and_with_the_model(install):
    memory = Factory("npu")
    install(FakeBackend("npu", factories=[memory]))
    graph = graph_of(lambda x: ops.relu(x @ randoms(8, 8)), x=("n", 8))
    model = lw.compile(graph, backends=["npu"])
    for rows in 1, 40, 2:
        assert_agrees(model, graph, randoms(rows, 8))
    assert len(memory.manager.live) == 2  # The weights and one arena, which grew once.
    assert len(memory.manager.sizes) == 3
    model.release_memory()
    assert len(memory.manager.live) == 1
    assert_agrees(model, graph, randoms(3, 8))
    del model
    gc.collect()
    assert memory.manager.live == []


def test_a_full_device_is_an_error_and_the_model_survives(install):
    memory = Factory("npu")
    install(FakeBackend("npu", factories=[memory]))
    graph = graph_of(ops.relu, x=(8,))
    model = lw.compile(graph, backends=["npu"])
    memory.manager.is_full = True
    with pytest.raises(lw.BackendError, match="the device is full"):
        model(randoms(8))
    memory.manager.is_full = False
    assert_agrees(model, graph, randoms(8))


def joined(axis):
    return lambda x: ops.abs(
        ops.concat([ops.sin(x), ops.concat([ops.cos(x), ops.relu(x)], axis=axis)], axis=axis)
    )


@pytest.mark.parametrize(
    ("axis", "gaps", "sub_tensors", "concats"),
    [(0, False, True, 0), (2, True, True, 0), (2, False, True, 2), (0, True, False, 2)],
)
def test_concat_is_only_a_layout_where_the_backend_allows(install, axis, gaps, sub_tensors, concats):
    npu = install(FakeBackend("npu", factories=[Factory("npu", sub_tensors=sub_tensors)], gaps=gaps))
    graph = graph_of(joined(axis), x=(2, 3, 4))
    assert_agrees(lw.compile(graph, backends=["npu"]), graph, randoms(2, 3, 4))
    assert npu.ran.count("Concat") == concats


def test_concat_respects_the_alignment_of_sub_tensors(install):
    memory = Factory("npu", sub_tensors=True, sub_tensor_alignment_bytes=128)
    npu = install(FakeBackend("npu", factories=[memory]))
    graph = graph_of(joined(0), x=("n",))
    model = lw.compile(graph, backends=["npu"])
    for size, concats in (32, 0), (33, 2):
        assert_agrees(model, graph, randoms(size))
        assert npu.ran.count("Concat") == concats


def test_a_concat_of_parts_with_different_scales_is_more_than_a_layout(install):
    install(FakeBackend("cpu"))
    graph = graph_of(
        lambda x: ops.relu(ops.concat([ops.quantize(x, 0.5), ops.quantize(x, 0.25)], axis=0)), x=(64,)
    )
    halves = np.arange(64, dtype=np.float32) / 2
    np.testing.assert_array_equal(lw.compile(graph, backends=["cpu"])(halves), np.tile(halves, 2))


@pytest.mark.parametrize(("axis", "gaps", "splits"), [(0, False, 0), (1, True, 0), (1, False, 1)])
def test_split_is_only_a_layout_where_the_backend_allows(install, axis, gaps, splits):
    cpu = install(FakeBackend("cpu", gaps=gaps, in_place=True))

    def gated(x):
        a, b = ops.split(ops.sin(x), num_outputs=2, axis=axis)
        return ops.abs(ops.relu(a) * b)

    graph = graph_of(gated, x=(4, 6))
    assert_agrees(lw.compile(graph, backends=["cpu"]), graph, randoms(4, 6))
    assert cpu.ran.count("Split") == splits


def test_a_pointwise_chain_runs_in_place_but_never_in_an_input(install):
    install(FakeBackend("cpu", in_place=True))
    graph = graph_of(lambda x: ops.abs(ops.cos(ops.sin(ops.relu(x)))), x=(1024,))
    model, x = lw.compile(graph, backends=["cpu"]), randoms(1024)
    assert_agrees(model, graph, x)
    assert model.explain().arena_bytes == x.nbytes
    np.testing.assert_array_equal(x, randoms(1024))


def test_a_crop_is_read_in_place_only_by_kernels_that_accept_gaps(install, monkeypatch):
    image, seen = randoms(6, 10), []
    monkeypatch.setattr(np, "maximum", lambda x, *rest, real=np.maximum: seen.append(x) or real(x, *rest))
    for gaps in True, False:
        install(FakeBackend(f"cpu{gaps}", gaps=gaps))
        result = lw.compile(graph_of(ops.relu, x=(4, 5)), backends=[f"cpu{gaps}"])(image[1:5, 2:7])
        np.testing.assert_array_equal(result, image[1:5, 2:7].clip(0))
        assert np.shares_memory(seen[-1], image) == gaps


@st.composite
def tangles(draw):
    """Graphs of views, joins, cuts and pointwise nodes, whose values are shared and are outputs too."""
    graph = lw.Graph()
    values = [graph.input("x", (2, 4, 2))]
    for _ in range(draw(st.integers(1, 12))):
        x, axis = draw(st.sampled_from(values[-4:])), draw(st.integers(0, 2))
        alike = st.sampled_from([value for value in values if value.shape == x.shape])
        match draw(st.sampled_from(["sin", "cos", "add", "concat", "split", "view"])):
            case "add":
                values.append(x + draw(alike))
            case "concat" if x.shape[axis] < 16:
                values.append(ops.concat([x, *draw(st.lists(alike, max_size=2))], axis=axis))
            case "split" if x.shape[axis] % 2 == 0:
                values += ops.split(x, num_outputs=2, axis=axis)
            case "view":
                values.append(ops.reshape(x, x.shape[::-1]))
            case name:
                values.append(ops.cos(x) if name == "cos" else ops.sin(x))
    for index, value in enumerate([values[-1], *draw(st.lists(st.sampled_from(values), max_size=2))]):
        graph.output(f"y{index}", value)
    return graph


@pytest.mark.parametrize(
    "backends", [["cpu"], ["own", "cpu"], ["shared", "cpu"], ["shared", "own", "cpu"]], ids="-".join
)
def test_no_sharing_of_memory_changes_an_answer(install, backends):
    able = {"gaps": True, "in_place": True}
    install(
        FakeBackend("cpu", **able),
        FakeBackend(
            "own", ["Sin", "Add", "Concat", "Split"], factories=[Factory("own", sub_tensors=True)], **able
        ),
        FakeBackend(
            "shared",
            ["Cos", "Concat", "Add"],
            factories=[Factory("shared", sub_tensors=True, **SHARED)],
            **able,
        ),
    )

    @settings(max_examples=150, derandomize=True, deadline=None, database=None)
    @given(tangles())
    def check(graph):
        assert_agrees(lw.compile(graph, backends=backends), graph, randoms(2, 4, 2))

    check()


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 5), st.integers(0, 300)), max_size=30))
def test_live_tensors_never_overlap_in_an_arena(drawn):
    lifetimes = [Lifetime(first, first + length, size) for first, length, size in drawn]
    offsets, total = assign_offsets(lifetimes, 64)
    placed = [(it, offset) for it, offset in zip(lifetimes, offsets, strict=True) if it.size_bytes]
    assert all(offset % 64 == 0 and offset + it.size_bytes <= total for it, offset in placed)
    for (a, at_a), (b, at_b) in itertools.combinations(placed, 2):
        if a.first <= b.last and b.first <= a.last:
            assert at_a + a.size_bytes <= at_b or at_b + b.size_bytes <= at_a


def test_an_arena_reuses_what_has_died():
    assert assign_offsets([Lifetime(0, 1, 100), Lifetime(1, 2, 200), Lifetime(2, 3, 50)], 1) == (
        [0, 100, 0],
        300,
    )
