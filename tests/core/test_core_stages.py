"""Changing shapes, shapes that depend on data, and control flow."""

import numpy as np
import pytest
from core_fakes import Factory, FakeBackend
from core_graphs import assert_agrees, graph_of, network_of, randoms, value

import lanewise as lw
from lanewise import ops
from lanewise._model.compile import compile_unoptimized
from lanewise.plugin import Builder, Quantized, TensorType, Value, operators


@pytest.fixture(params=["ref", "npu"])
def backends(request, install):
    install(FakeBackend("npu", factories=[Factory("npu")]))
    return [request.param]


def test_weights_are_packed_once_and_plans_are_reused_but_bounded(install, monkeypatch):
    monkeypatch.setattr("lanewise._runtime.cache._MAX_BYTES", 1 << 20)
    npu = install(FakeBackend("npu"))
    model = lw.compile(graph_of(lambda x: x @ randoms(4, 4), x=("n", 4)), backends=["npu"])
    assert model.explain().arena_bytes is None
    for rows in range(2, 400):
        model(np.zeros((1, 4), np.float32))
        model(np.zeros((rows, 4), np.float32))
    assert npu.packs == 1
    assert npu.kernels <= 400 + 20  # The shape that is always in use is hardly ever evicted.
    assert len(model._executor.planner._plans) <= 128


def test_shapes_fix_inputs_and_outputs_ahead_of_the_first_run():
    graph = graph_of(lambda x: ops.sin(x @ randoms(4, 3)), x=("n", 4))
    assert lw.compile(graph).outputs[0].shape == ("n", 3)
    model = lw.compile(graph, backends=["ref"], shapes={"x": (16, 4)})
    assert (model.inputs[0].shape, model.outputs[0].shape) == ((16, 4), (16, 3))
    assert model.explain().arena_bytes == 16 * 3 * 4


def test_non_zero_cuts_the_graph_and_both_sides_run(backends):
    def positives(x):
        wave = ops.sin(x)
        return ops.gather(wave, ops.non_zero(ops.relu(x))[0]) * 2, wave, x

    model = lw.compile(graph_of(positives, x=("n",)), backends=backends)
    for x in randoms(7), randoms(7, seed=1), -np.ones(7, np.float32), randoms(0):
        picked, wave, same = model(x)
        np.testing.assert_allclose(picked, np.sin(x[x > 0]) * 2, 1e-6)
        np.testing.assert_allclose(wave, np.sin(x), 1e-6)
        np.testing.assert_array_equal(same, x)
        assert not np.shares_memory(same, x)


def test_a_size_that_is_computed_from_data(backends):
    def ramp(x):
        return ops.range(0, ops.cast(ops.reduce_sum(x, keepdims=False), to="int64"), 1) * 3

    model = lw.compile(graph_of(ramp, x=(2,)), backends=backends)
    assert model([1, 2]).tolist() == [0, 3, 6]
    assert model([1, 1]).tolist() == [0, 3]
    out = np.empty(3, np.int64)
    assert model.run({"x": [2, 1]}, out={"y0": out})["y0"] is out and out.tolist() == [0, 3, 6]


def test_a_shape_that_arrives_as_an_input(backends):
    graph = lw.Graph()
    graph.output("y", ops.sin(ops.reshape(graph.input("x", (6,)), graph.input("shape", (2,), "int64") - 1)))
    model = lw.compile(graph, backends=backends)
    for shape in (2, 3), (3, 2), (2, 3):
        assert_agrees(model, graph, randoms(6), np.add(shape, 1))
    with pytest.raises(lw.InputError, match=r"\[6\] cannot be reshaped to \[4,4\]"):
        model(randoms(6), [5, 5])


def test_a_plan_keeps_its_own_copy_of_a_shape_that_arrived_as_an_input(backends):
    graph = lw.Graph()
    shape = graph.input("shape", (2,), "int64")
    graph.output("y", ops.reshape(graph.input("x", (6,), "int64"), shape) * shape)
    model, ones, reused = lw.compile(graph, backends=backends), np.ones(6, np.int64), np.array([3, 2])
    model(reused, ones)
    reused[:] = 0
    assert model([3, 2], ones).tolist() == [[3, 2]] * 3


@pytest.mark.parametrize("compile", [lw.compile, compile_unoptimized])
@pytest.mark.parametrize("op", [operators.Identity(), operators.Transpose(), operators.Squeeze()])
def test_a_view_under_another_scale_keeps_the_real_numbers(compile, op):
    builder, halves, stored = Builder(), Quantized.of("int8", 0.5), np.int8([1, -3])
    x = Value(TensorType(halves, (2,)), "x")
    quarters = [builder.add(op, v, element=Quantized.of("int8", 0.25)) for v in (x, Value.of(stored, halves))]
    np.testing.assert_array_equal(compile(network_of(builder, [x], quarters))(stored), [[2, -6]] * 2)


def branch(op, shape, *constants):
    builder, x = Builder(), value("float32", shape)
    return builder.program([x], [builder.add(op, x, *constants)])


def test_if_runs_only_the_branch_that_is_taken(install):
    npu = install(FakeBackend("npu", factories=[Factory("npu")]))
    builder, x = Builder(), value("float32", ("n",), "x")
    condition = builder.add(
        operators.Greater(), builder.add(operators.ReduceSum(), x), Value.of(0, "float32")
    )
    pairs = branch(operators.Reshape(), (None,), Value.of([2, -1], "int64"))
    chosen = builder.add(operators.If(branch(operators.Sin(), (None,)), pairs), condition, x)
    model = lw.compile(network_of(builder, [x], [builder.add(operators.Neg(), chosen)]), backends=["npu"])
    np.testing.assert_allclose(model([1, 2, 3]), -np.sin([1, 2, 3]), 1e-6)
    assert model([-1, -2]).tolist() == [[1], [2]]
    assert npu.ran.count("Sin") == 1
    with pytest.raises(lw.InputError, match="cannot be reshaped"):
        model([-1, -2, -3])


def test_a_branch_that_does_not_fit_the_shapes_is_harmless_until_it_is_taken():
    builder, x, flag = Builder(), value("float32", (3,), "x"), value("bool", (), "flag")
    pairs = branch(operators.Reshape(), (None,), Value.of([2, -1], "int64"))
    chosen = builder.add(operators.If(branch(operators.Neg(), (None,)), pairs), flag, x)
    assert lw.compile(network_of(builder, [x, flag], [chosen]))([1, 2, 3], True).tolist() == [-1, -2, -3]


def doubling_loop():
    """Appends `x` to itself while it has fewer than `most` elements, and lists each iteration's number."""
    body = Builder()
    inputs = count, _, x, most = [
        value("int64", ()),
        value("bool", ()),
        value("float32", (None,)),
        value("int64", ()),
    ]
    longer = body.add(operators.Concat(0), x, x)
    again = body.add(operators.Less(), body.add(operators.Size(), longer), most)
    loop = operators.Loop(body.program(inputs, [again, longer, count]), carried=1)
    builder = Builder()
    inputs = [
        value("int64", (), "trips"),
        value("bool", (), "go"),
        value("float32", (1,), "x"),
        value("int64", (), "most"),
    ]
    return network_of(builder, inputs, builder.add_all(loop, inputs))


@pytest.mark.parametrize(("trips", "go", "iterations"), [(9, True, 3), (2, True, 2), (9, False, 0)])
def test_loop_stops_on_its_count_or_its_condition(backends, trips, go, iterations):
    carried, scanned = lw.compile(doubling_loop(), backends=backends)(trips, go, [5], 8)
    assert carried.tolist() == [5] * 2**iterations
    assert scanned.tolist() == list(range(iterations))


def test_a_loop_is_stopped_at_its_limit():
    with pytest.raises(lw.ModelError, match="past the loop_iterations limit"):
        lw.compile(doubling_loop(), limits={"loop_iterations": 2})(9, True, [5], 100)


def test_scan_goes_along_any_axis_in_either_direction(backends):
    body, total, column = Builder(), value("float32", (2,)), value("float32", (2,))
    summed = body.add(operators.Add(), total, column)
    scan = operators.Scan(body.program([total, column], [summed, summed]), 1, 1, (1,), (1,), (-1,), (1,))
    builder, x = Builder(), value("float32", (2, "n"), "x")
    outputs = builder.add_all(scan, [Value.of(np.zeros(2, np.float32)), x])
    last, running = lw.compile(network_of(builder, [x], outputs), backends=backends)([[1, 2, 3], [4, 5, 6]])
    assert last.tolist() == [6, 15]
    assert running.tolist() == [[6, 5, 3], [15, 11, 6]]
