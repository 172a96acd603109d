"""The StableHLO operators that LiteRT runs, against it or against their definitions."""

import numpy as np
import pytest
from tflite_models import Net, assert_agrees, floats, int32, integers, options

import lanewise as lw

pytestmark = pytest.mark.filterwarnings("ignore::lanewise.FallbackWarning")


def combiner(net, name):
    """A subgraph that applies one operator to two scalars, or without one gives the second."""
    body = Net(net)
    first, second = (body.input(np.float32(0)) for _ in range(2))
    return body.returns(body.op(f"STABLEHLO_{name}", [first, second]) if name else second).index


@pytest.mark.parametrize("name", ["ADD", "MULTIPLY", "MAXIMUM", "MINIMUM", "AND", "SHIFT_LEFT"])
def test_binary_operators(name):
    net = Net()
    a, b = integers(2, 3, dtype=np.int32, low=-99, high=99), integers(2, 3, dtype=np.int32, low=0, high=9)
    assert_agrees(net.returns(net.op(f"STABLEHLO_{name}", [net.input(a), net.input(b)])))


# The indices, the axis of their vectors, the axes that they index, the window, the axes of the window that
# are dropped, and where the others lie in the gathered tensor. The operand is (6, 4, 5).
WINDOWS = {
    "rows": ([[4], [1], [4]], 1, [0], [1, 4, 5], [0], [1, 2]),
    "a middle axis": ([[3, 0], [1, 1]], 2, [1], [6, 1, 5], [1], [0, 3]),
    "elements": ([[1, 2, 3], [5, 0, 4]], 1, [0, 1, 2], [1, 1, 1], [0, 1, 2], []),
    "blocks": ([[0, 2, 1], [3, 1, 4]], 0, [2, 0], [2, 3, 2], [], [0, 2, 3]),
}


def gathered_shape(indices, vector_axis, _, window, dropped, window_axes):
    shape = [size for axis, size in enumerate(np.shape(indices)) if axis != vector_axis]
    for axis, size in zip(window_axes, np.delete(window, dropped), strict=True):
        shape.insert(axis, int(size))
    return shape


def gather(net, indices, vector_axis, index_axes, window, dropped, window_axes):
    table = options("StablehloGather", offsetDims=window_axes, collapsedSliceDims=dropped, sliceSizes=window)
    table.startIndexMap, table.indexVectorDim = index_axes, vector_axis
    shape = gathered_shape(indices, vector_axis, index_axes, window, dropped, window_axes)
    inputs = [net.input(floats(6, 4, 5)), net.input(int32(indices))]
    return net.returns(net.op("STABLEHLO_GATHER", inputs, table, shape=shape))


def scatter(net, reduction, indices, *layout):
    vector_axis, index_axes, _, dropped, window_axes = layout
    updates = floats(*gathered_shape(indices, *layout))
    table = options("StablehloScatter", updateWindowDims=window_axes, insertedWindowDims=dropped)
    table.scatterDimsToOperandDims, table.indexVectorDim = index_axes, vector_axis
    table.updateComputationSubgraphIndex = combiner(net, reduction)
    inputs = map(net.input, (floats(6, 4, 5), int32(indices), updates))
    return net.returns(net.op("STABLEHLO_SCATTER", list(inputs), table))


def addresses(indices, vector_axis, index_axes, window, dropped, window_axes):
    """Each position of the gathered tensor, with the operand's. LiteRT fails on some of these layouts."""
    vectors = np.moveaxis(
        np.expand_dims(indices, -1) if vector_axis == np.ndim(indices) else indices, vector_axis, -1
    )
    for position in np.ndindex(
        *gathered_shape(indices, vector_axis, index_axes, window, dropped, window_axes)
    ):
        address = np.zeros(3, int)
        address[index_axes] = vectors[tuple(np.delete(position, window_axes))]
        address[np.delete(range(3), dropped)] += np.array(position)[window_axes]
        yield position, tuple(address)


@pytest.mark.parametrize("case", WINDOWS)
def test_gather(case):
    net = gather(Net(), *WINDOWS[case])
    y = lw.compile(net.save())(**net.feed)
    assert list(y.shape) == gathered_shape(*WINDOWS[case])
    assert all(y[position] == net.feed["t0"][address] for position, address in addresses(*WINDOWS[case]))


@pytest.mark.parametrize("case", WINDOWS)
def test_scatter(case):
    net = scatter(Net(), "ADD", *WINDOWS[case])
    expected, _, updates = map(np.copy, net.feed.values())
    for position, address in addresses(*WINDOWS[case]):
        expected[address] += updates[position]
    np.testing.assert_allclose(lw.compile(net.save())(**net.feed), expected, atol=1e-6)


def test_gather_of_rows():
    assert_agrees(gather(Net(), *WINDOWS["rows"]))


@pytest.mark.parametrize("reduction", [None, "MULTIPLY", "MAXIMUM", "MINIMUM"])
def test_scatter_reductions(reduction):
    assert_agrees(scatter(Net(), reduction, *WINDOWS["rows"]))


def test_out_of_range_windows_are_moved_by_gather_and_dropped_by_scatter():
    layout = [[-1], [6], [2]], *WINDOWS["rows"][1:]
    net = gather(Net(), *layout)
    np.testing.assert_array_equal(lw.compile(net.save())(**net.feed), net.feed["t0"][[0, 5, 2]])
    net = scatter(Net(), None, *layout)
    x, _, updates = net.feed.values()
    np.testing.assert_array_equal(lw.compile(net.save())(**net.feed), [*x[:2], updates[2], *x[3:]])


def test_other_reductions_are_refused():
    with pytest.raises(lw.UnsupportedError, match="must be one sum, product"):
        lw.compile(scatter(Net(), "SUBTRACT", *WINDOWS["rows"]).save())


@pytest.mark.parametrize(("low", "high", "interior"), [([1, 0], [2, 1], [0, 0]), ([-1, 2], [1, -2], [2, 1])])
def test_pad(low, high, interior):
    net = Net()
    table = options("StablehloPad", edgePaddingLow=low, edgePaddingHigh=high, interiorPadding=interior)
    assert_agrees(net.returns(net.op("STABLEHLO_PAD", [net.input(floats(3, 4)), np.float32(7)], table)))


def test_dilate():
    net = Net()
    assert_agrees(net.returns(net.op("DILATE", [net.input(floats(3, 4)), int32([2, 3]), np.float32(7)])))


@pytest.mark.parametrize(
    ("reduction", "initial"), [("ADD", 0), ("MULTIPLY", 1), ("MAXIMUM", 0.5), ("MINIMUM", 9)]
)
def test_reduce_window(reduction, initial):
    net = Net()
    table = options("StablehloReduceWindow", windowDimensions=[1, 3, 2], windowStrides=[1, 2, 1])
    table.baseDilations, table.windowDilations, table.padding = [1, 1, 2], [1, 2, 3], [0, 0, 2, 1, -1, 1]
    table.bodySubgraphIndex = combiner(net, reduction)
    inputs = [net.input(floats(2, 7, 5)), np.float32(initial)]
    assert_agrees(net.returns(net.op("STABLEHLO_REDUCE_WINDOW", inputs, table)))


@pytest.mark.parametrize("function", [1, 2, 3, 4])
def test_the_builtin_reduce_window(function):
    net = Net()
    inputs = [net.input(floats(7, 6)), np.float32(0.5), *np.int64([[3, 2], [2, 1], [1, 2]])]
    assert_agrees(
        net.returns(net.op("REDUCE_WINDOW", inputs, options("ReduceWindow", reduceFunction=function)))
    )
