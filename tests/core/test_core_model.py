"""Calling a model: inputs, outputs, accessors and reports."""

import weakref

import numpy as np
import pytest
from core_fakes import FakeBackend
from core_graphs import graph_of, randoms

import lanewise as lw
from lanewise import ops


@pytest.fixture(scope="module")
def model():
    return lw.compile(graph_of(lambda x, y: (x + y, x * y), x=("n", 3), y=(3,)))


def test_inputs_go_by_name_position_or_keyword(model):
    x, y = randoms(2, 3), randoms(3)
    results = model.run({"y": y, "x": x})
    assert list(results) == ["y0", "y1"]
    for total, product in results.values(), model(x, y), model(x, y=y), model(x.tolist(), y.tolist()):
        np.testing.assert_array_equal(total, x + y)
        np.testing.assert_array_equal(product, x * y)


def unaligned(array):
    moved = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    moved[...] = array
    return moved


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


ODD_ARRAYS = {
    "strided": lambda x: np.repeat(x, 2, axis=-1)[..., ::2],
    "cropped": lambda x: np.pad(x, 2)[(slice(2, -2),) * x.ndim],
    "reversed": lambda x: np.flip(np.flip(x).copy()),
    "fortran": np.asfortranarray,
    "read-only": read_only,
    "unaligned": unaligned,
    "byte-swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "masked": np.ma.array,
}


@pytest.mark.parametrize("odd", ODD_ARRAYS.values(), ids=ODD_ARRAYS)
@pytest.mark.parametrize("backends", [["neon"], ["ref"]], ids="".join)
def test_an_odd_array_gives_the_same_answer_as_a_clean_one(odd, backends):
    graph = graph_of(lambda x: (ops.conv(x, randoms(4, 3, 3, 3)), x * x), x=(2, 3, 5, 6))
    model, x = lw.compile(graph, backends=backends), randoms(2, 3, 5, 6)
    for actual, expected in zip(model(odd(x)), model(x), strict=True):
        np.testing.assert_array_equal(actual, expected)


def test_an_array_converts_only_without_loss():
    model = lw.compile(graph_of(lambda x: x + x, "int64", x=(1,)))
    assert model(np.array([3], np.int32)) == model([3.0]) == [6]
    for lossy in np.array([3.0]), np.array([3], np.uint64), [3.5], [2**63]:
        with pytest.raises(lw.InputError, match="must be int64"):
            model(lossy)


X, Y = randoms(2, 3), randoms(3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.run({"x": X}), r"'y' is missing; the model takes 'x' float32\[n,3\], 'y'"),
        (lambda model: model.run({"x": X, "Y": Y}), "unknown input 'Y'; the model has 'x'"),
        (lambda model: model.run(X), "must be a dict"),
        (lambda model: model(X, Y, Y), "3 inputs were given"),
        (lambda model: model(X, Y, x=X), "both by position and by name"),
        (lambda model: model(X.T, Y), r"'x' must have shape \[\?,3\], not \[3,2\]"),
        (lambda model: model(Y, Y), r"'x' must have shape \[\?,3\], not \[3\]"),
        (lambda model: model(X.astype(np.float64), Y), "must be float32, not float64"),
        (lambda model: model("text", Y), "must be numbers"),
        (lambda model: model([[1], [2, 3]], Y), "is not an array"),
        (lambda model: model(None, Y), "must be numbers"),
        (lambda model: model.run({"x": X, "y": Y}, out={"z": X}), "unknown output 'z'"),
        (
            lambda model: model.run({"x": X, "y": Y}, out={"y0": Y.copy()}),
            r"must have shape \[2,3\], not \[3\]",
        ),
        (lambda model: model.run({"x": X, "y": Y}, out={"y0": np.empty((2, 3))}), "array of float32"),
        (lambda model: model.run({"x": X, "y": Y}, out={"y0": read_only(X)}), "read-only"),
    ],
)
def test_a_wrong_call_says_what_was_expected(model, call, message):
    with pytest.raises(lw.InputError, match=message):
        call(model)


@pytest.mark.parametrize("buffer", ["dense", "strided", "the input"])
def test_out_is_written_in_place(model, buffer):
    x = X.copy()
    out = {"dense": np.empty_like(X), "strided": np.empty((3, 2), np.float32).T, "the input": x}[buffer]
    results = model.run({"x": x, "y": Y}, out={"y0": out})
    assert results["y0"] is out
    np.testing.assert_array_equal(out, X + Y)
    np.testing.assert_array_equal(results["y1"], X * Y)


def test_results_belong_to_the_caller():
    def awkward(x):
        y = ops.sin(x)
        return x, y, y, ops.reshape(y, (1, 3)), np.arange(3)

    model = lw.compile(graph_of(awkward, x=(3,)))
    first = model(Y)
    kept = [array.copy() for array in first]
    for array in model(Y + 1):
        array[...] = 9
    first[1][...] = kept[1][...] = 7
    np.testing.assert_equal(list(first), kept)
    assert model(Y)[4].tolist() == [0, 1, 2]


def test_outputs_may_name_intermediate_values():
    graph = lw.Graph()
    hidden = ops.sin(graph.input("x", (3,)))
    graph.output("y", ops.relu(hidden))
    results = lw.compile(graph, backends=["ref"], outputs=["y", hidden.name]).run({"x": Y})
    np.testing.assert_equal(results, {"y": np.sin(Y).clip(0), hidden.name: np.sin(Y)})


def answering(*answers, log, fill=None):
    remaining = iter(answers)

    def accessor(array):
        if fill is not None:
            array[...] = fill + len(log)
        log.append(array.tolist())
        return next(remaining)

    return accessor


def test_stream_runs_until_an_accessor_returns_false():
    model = lw.compile(graph_of(lambda x, y: x + y, x=(1,), y=(1,)))
    xs, ys, sums = [], [], []
    inputs = {"x": answering(True, None, False, log=xs, fill=1), "y": answering(0, 0, 0, log=ys, fill=10)}
    assert model.stream(inputs, {"y0": answering(None, 0, log=sums)}) == 2
    assert (len(xs), len(ys), sums) == (3, 3, [[11], [13]])
    assert model.stream({"x": print, "y": print}, {"y0": lambda array: False}) == 1


def test_stream_needs_every_accessor_and_fixed_shapes(model):
    with pytest.raises(lw.InputError, match="output 'y1' needs an accessor"):
        model.stream({"x": print, "y": print}, {"y0": print})
    with pytest.raises(lw.InputError, match="compile with shapes="):
        model.stream({"x": print, "y": print}, {"y0": print, "y1": print})


def test_an_accessor_is_called_once_and_its_array_is_released_after_its_last_reader(install):
    install(FakeBackend("npu"))
    graph, arrays, alive = lw.Graph(), [], []

    def fill(array):
        alive.append(sum(reference() is not None for reference in arrays))
        arrays.append(weakref.ref(array))
        array[...] = np.eye(100) * (len(arrays) + 1)

    first, second = (graph.constant(fill, shape=(100, 100), dtype="float32") for _ in range(2))
    graph.output("y", graph.input("x", ("n", 100)) @ first @ ops.transpose(first) @ second)
    assert arrays == []
    model = lw.compile(graph, backends=["npu"])
    for rows in 1, 2:
        np.testing.assert_array_equal(model(np.ones((rows, 100), np.float32)), 2 * 2 * 3)
    assert alive == [0, 0]
    assert all(reference() is None for reference in arrays)


def test_profile_times_each_kernel_and_counts_its_work():
    model = lw.compile(graph_of(lambda x: ops.sin(x @ randoms(3, 5)), x=(2, 3)), backends=["ref"])
    profile = model.profile({"x": X}, runs=2)
    assert [(it.op, it.flops, it.size_bytes) for it in profile.kernels] == [
        ("MatMul", 60, 124),
        ("Sin", 10, 80),
    ]
    assert all(kernel.gflops > 0 for kernel in profile.kernels)
    assert "GFLOP/s" in str(profile)


def test_a_name_cannot_steer_the_terminal():
    graph = lw.Graph()
    graph.output("y", ops.sin(graph.input("x", (1,))))
    graph._builder.nodes[0].name = "\x1b[2Jevil\n"
    model = lw.compile(graph)
    for report in model.explain(), model.profile({"x": [1]}):
        assert r"\x1b[2Jevil\n" in str(report)
