"""`memory_bytes` where the data decide sizes. It must refuse before the memory is taken."""

import numpy as np
import pytest
from core_graphs import graph_of, network_of, value

import lanewise as lw
from lanewise import _operators, ops, vision
from lanewise._ir import registry
from lanewise._runtime import budget, loops
from lanewise.plugin import Builder, operators
from lanewise_ref._kernel import NumpyKernel

ROW = np.ones(1000, np.float32)


def refused():
    return pytest.raises(lw.ModelError, match=r"past the memory_bytes limit.*limits=")


def within(size_bytes, source):
    return lw.compile(source, backends=["ref"], limits={"memory_bytes": size_bytes})


@pytest.fixture
def gathered(monkeypatch):
    """The size of each slice that a Loop or a Scan keeps."""
    sizes, extend = [], loops._Stack.extend
    monkeypatch.setattr(
        loops._Stack, "extend", lambda it, array: (sizes.append(array.nbytes), extend(it, array))
    )
    return sizes


@pytest.fixture
def computed(monkeypatch):
    """The operators that the reference has computed, when folding or running."""
    names, compute = [], NumpyKernel.compute
    monkeypatch.setattr(
        NumpyKernel, "compute", lambda it, inputs: names.append(it._node.op.full_name) or compute(it, inputs)
    )
    return names


def add_loop(builder, trips, go, row, depth=1):
    """Stacks `trips` copies of `-row`, and does so `depth` times over."""
    body = Builder()
    inputs = _, again, inner_trips, inner_row = [
        value("int64", ()),
        value("bool", ()),
        value("int64", ()),
        value("float32", (None,)),
    ]
    if depth == 1:
        result = body.add(operators.Neg(), inner_row)
    else:
        result = add_loop(body, inner_trips, again, inner_row, depth - 1)
    return builder.add(
        operators.Loop(body.program(inputs, [again, result]), carried=0), trips, go, trips, row
    )


def repeating(*, may_stop, depth=1):
    builder = Builder()
    inputs = trips, go, row = [
        value("int64", (), "n"),
        value("bool", (), "go"),
        value("float32", (None,), "x"),
    ]
    return network_of(builder, inputs, [add_loop(builder, trips, go if may_stop else None, row, depth)])


def test_a_loop_is_stopped_as_its_outputs_grow(gathered):
    model = within(100_000, repeating(may_stop=True))
    with refused():
        model(1000, True, ROW)
    assert 90_000 <= sum(gathered) <= 100_000
    np.testing.assert_array_equal(model(10, True, ROW), -np.ones((10, 1000)))


def test_a_loop_of_a_certain_length_is_refused_at_its_first_iteration(gathered):
    with refused():
        within(100_000, repeating(may_stop=False))(26, True, ROW)
    assert gathered == []


def test_an_inner_loop_counts_what_the_outer_one_holds(gathered):
    with refused():
        within(100_000, repeating(may_stop=True, depth=2))(10, True, ROW)
    # The outer loop holds 40,000 bytes. A second inner result and its copy are too many.
    assert gathered == [4000] * 10 + [40_000] + [4000] * 10


def test_a_scan_is_refused_at_its_first_iteration(gathered):
    body, number, row = Builder(), value("float32", ()), value("float32", (None,))
    scan = operators.Scan(body.program([number, row], [body.add(operators.Mul(), number, row)]), 0, 1)
    builder, inputs = Builder(), [value("float32", ("n",), "numbers"), value("float32", (None,), "row")]
    model = within(100_000, network_of(builder, inputs, builder.add_all(scan, inputs)))
    with refused():
        model(np.ones(26, np.float32), ROW)
    assert gathered == []
    assert model([2, 3], [1, 10]).tolist() == [[2, 20], [3, 30]]


def test_slices_of_different_shapes_do_not_stack():
    body = Builder()
    inputs = _, go, x = [value("int64", ()), value("bool", ()), value("float32", (None,))]
    longer = body.add(operators.Concat(0), x, x)
    loop = operators.Loop(body.program(inputs, [go, longer, longer]), carried=1)
    builder, trips, x = Builder(), value("int64", (), "n"), value("float32", (1,), "x")
    model = lw.compile(network_of(builder, [trips, x], builder.add_all(loop, [trips, None, x])))
    with pytest.raises(lw.Error, match=r"cannot stack.*\(2,\) and \(4,\)"):
        model(2, [1])


APART = np.float32([[[i, 0, i + 0.5, 1] for i in range(50)]])
SIZED_BY_DATA = {  # Each with an input, and the bytes of its results.
    "NonZero": (ops.non_zero, np.ones((10, 10, 10), bool), 24_000),
    "Compress": (lambda x: ops.compress(x, np.arange(10) < 7, axis=1), np.ones((100, 10), np.float32), 2800),
    "Unique": (ops.unique, np.arange(100, dtype=np.uint8), 2500),
    "NonMaxSuppression": (lambda x: ops.non_max_suppression(APART, x, 40), np.ones((1, 3, 50), "f"), 2880),
}


@pytest.mark.parametrize("name", SIZED_BY_DATA)
def test_a_result_is_measured_before_it_is_made(name, computed):
    function, x, size_bytes = SIZED_BY_DATA[name]
    graph = graph_of(function, x.dtype, x=(None,) * x.ndim)
    with refused():
        within(size_bytes - 1, graph)(x)
    assert name not in computed
    results = within(2 * size_bytes, graph).run({"x": x})  # The last stage copies them to the outputs.
    assert sum(it.nbytes for it in results.values()) == size_bytes and name in computed


def test_sparse_data_fit_where_dense_data_do_not():
    model = within(2000, graph_of(ops.non_zero, "bool", x=(1000,)))
    assert model(np.arange(1000) == 7).tolist() == [[7]]
    with refused():
        model(np.ones(1000, bool))


def test_a_quantised_code_of_zero_is_not_taken_for_the_number(computed):
    graph = graph_of(
        lambda x: ops.non_zero(ops.quantize(x, scale=1.0, zero_point=9, dtype="uint8")), x=(1000,)
    )
    with refused():
        within(7999, graph)(np.full(1000, -9, np.float32))
    assert "Quantize" in computed and "NonZero" not in computed


def test_corners_are_measured_before_they_are_found():
    graph = graph_of(lambda x: vision.harris_corners(x, threshold=0.0), "uint8", x=(None, None))
    model = lw.compile(graph, backends=["neon"], threads=1, limits={"memory_bytes": 1000 * 1000 * 8})
    assert model(np.zeros((1500, 1500), np.uint8)).shape == (0, 3)
    with refused():
        model(np.zeros((2000, 2000), np.uint8))


def test_every_operator_that_is_sized_by_data_is_measured():
    sized = {name for name in registry.BUILT_IN if getattr(_operators, name).sized_by_data}
    assert sized == {*(it.name for it in budget._rules()), "Loop", "Scan"}


def test_results_that_each_fit_are_added_up(computed):
    graph = graph_of(lambda x, y: (ops.non_zero(x), ops.non_zero(y)), "bool", x=(1000,), y=(1000,))
    with refused():
        within(15_999, graph)(np.ones(1000, bool), np.ones(1000, bool))
    assert computed == ["NonZero"]


def test_what_a_stage_has_dropped_stops_counting():
    def repeated(x):
        for _ in range(20):
            x = ops.cast(ops.reshape(ops.non_zero(x), (-1,)) + 1, to="bool")
        return x

    assert within(30_000, graph_of(repeated, "bool", x=(1000,)))(np.ones(1000, bool)).sum() == 1000


@pytest.mark.parametrize("limit", ["memory_bytes", "folding_bytes"])
def test_folding_makes_no_result_past_either_limit(limit, computed):
    graph = lw.Graph()
    graph.output("y", ops.non_zero(graph.constant(np.ones(1000, bool))))
    lw.compile(graph, backends=["ref"], limits={limit: 7999})
    assert computed == []
    lw.compile(graph, backends=["ref"], limits={limit: 8000})
    assert computed == ["NonZero"]


def test_a_wide_product_in_a_loop_is_not_made_for_all_turns_at_once():
    def widest(rows):
        return ops.scan(rows, body=lambda row: ops.reduce_max(row @ weights), num_scan_inputs=1)[0]

    weights = np.ones((4, 4096), np.float32)
    model = lw.compile(graph_of(widest, rows=("turns", 4)), limits={"memory_bytes": 8 << 20})
    assert (model(np.ones((2000, 4), np.float32)) == 4).all()


def test_a_ring_buffer_in_a_loop_does_not_grow_with_the_turns():
    def body(turn, again, ring, row):
        return again, ops.scatter_nd(
            ring, ops.reshape(ops.mod(turn, 2), [1, 1]), row + turn.astype("float32")
        )

    graph = graph_of(
        lambda ring, row: ops.loop(2000, None, ring, body=body, captured=[row])[0],
        ring=(2, 4096),
        row=(1, 4096),
    )
    model = lw.compile(graph, limits={"memory_bytes": 8 << 20})
    ring = model(np.zeros((2, 4096), np.float32), np.zeros((1, 4096), np.float32))
    assert ring[:, 0].tolist() == [1998, 1999]
