"""Eager calls and jitted functions compile once for many sizes, and otherwise act as if for each."""

import numpy as np
import pytest
from core_graphs import randoms

import lanewise as lw
from lanewise import ops, vision
from lanewise._frontend import eager
from lanewise._frontend.traces import TraceCache
from lanewise._runtime import planner

PICTURE = np.random.default_rng(0).integers(0, 256, (420, 430, 3), np.uint8)
WEIGHTS = randoms(6, 5)


@pytest.fixture
def counts(monkeypatch):
    """Of the models that are compiled, and of their plans and templates."""
    found = {"models": 0, "plans": 0}

    def counted(name, function):
        def call(*args, **kwargs):
            found[name] += 1
            return function(*args, **kwargs)

        return call

    monkeypatch.setattr(eager, "_MODELS", TraceCache())
    monkeypatch.setattr(planner.Planner, "__init__", counted("models", planner.Planner.__init__))
    monkeypatch.setattr(planner, "lay_out", counted("plans", planner.lay_out))
    return found


def exactly(function, *arrays):
    return lw.jit(function, backends=["ref"]).compile(*arrays)(*arrays)


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear", "area"])
def test_crops_of_any_size_and_target_share_a_template_for_views_and_one_for_copies(interpolation, counts):
    boxes = np.random.default_rng(1).integers(2, 200, (30, 6)).tolist()
    crops = [(PICTURE[y : y + h, x : x + w], tuple(size)) for y, x, h, w, *size in boxes]
    results = [[vision.resize(it, size, interpolation) for it in (crop, crop.copy())] for crop, size in crops]
    assert counts == {"models": 1, "plans": 2}
    for (crop, size), (of_view, of_copy) in zip(crops[::6], results[::6], strict=True):
        expected = exactly(lambda x, size=size: vision.resize(x, size, interpolation), crop)
        assert of_view.tolist() == of_copy.tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("ours", "numpys"),
    [
        (lambda x: ops.add(x, 1), lambda x: x + 1),
        (lambda x: ops.mat_mul(x, WEIGHTS), lambda x: x @ WEIGHTS),
        (lambda x: ops.reshape(x, (3, len(x) * 2)), lambda x: x.reshape(3, -1)),
        (lambda x: ops.slice(x, [1], [len(x) - 1]), lambda x: x[1:-1]),
        (lambda x: ops.flip(x, axes=0), lambda x: x[::-1]),
    ],
)
def test_an_operator_compiles_once(ours, numpys, counts):
    for x in (randoms(rows, 6) for rows in range(20, 30)):
        np.testing.assert_allclose(ours(x), numpys(x), 1e-5, 1e-5)
    assert counts["models"] == 1


def test_moving_blocks_stays_native_at_open_sizes(counts):
    shuffle = lw.jit(
        lambda x: ops.space_to_depth(ops.depth_to_space(x, blocksize=2) * 2, blocksize=2), backends=["neon"]
    )
    for x in (randoms(2, 8, side, side + 1) for side in (3, 4, 9)):
        assert shuffle(x).tolist() == (x * 2).tolist()
    assert counts["models"] == 1


def test_a_warp_takes_any_size(counts):
    for side in range(10, 15):
        moved = vision.warp_affine(PICTURE[: 2 * side], [[1, 0, -2], [0, 1, -3]], (side, side + 1))
        assert moved.tolist() == PICTURE[3 : 3 + side, 2 : 3 + side].tolist()
    assert counts["models"] == 1


def test_a_backend_that_needs_the_size_keeps_the_operator(monkeypatch):
    monkeypatch.setenv("LANEWISE_BACKENDS", "ref")
    assert [vision.resize(PICTURE[:9, :9], (side, 4)).shape for side in (2, 3)] == [(2, 4, 3), (3, 4, 3)]


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (x @ WEIGHTS).reshape(-1) * x.ndim,
        lambda x: x[2] - x[-3:, ::2].sum(),
        lambda x: abs(x[1:] - x[:-1]).max(0),
        lambda x: x.var(0, ddof=1),
    ],
)
def test_a_jitted_function_compiles_once(function, counts):
    jitted = lw.jit(function)
    for x in (randoms(rows, 6) for rows in range(8, 14)):
        np.testing.assert_allclose(jitted(x), function(x), 1e-4, 1e-5)
    assert counts["models"] == 1


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x / x.shape[0],
        lambda x: x * np.size(x, 0),
        lambda x: x[: x[1:].shape[0] // 2],
        lambda x: sum(x[at] for at in range(x.shape[0])),
        lambda x: x[-6::-1],
        lambda x: x[4:9],
    ],
)
def test_what_depends_on_the_size_is_right_at_each(function):
    jitted = lw.jit(function)
    for x in (randoms(rows, 6) for rows in (8, 3, 1, 6, 12, 5)):
        np.testing.assert_allclose(jitted(x), function(x), 1e-5, 1e-5, strict=True)


def test_a_function_sees_plain_sizes_and_may_read_fixed_ones_for_free():
    seen = []

    @lw.jit
    def thumbnail(image):
        small = vision.resize(image, (4, 5))
        seen.append(small.shape)
        return small

    assert thumbnail(PICTURE[:9]).shape == thumbnail(PICTURE[:20, :30]).shape
    assert seen == [(4, 5, 3)] and {type(size) for size in seen[0]} == {int}


@pytest.mark.parametrize(
    ("function", "good", "bad"),
    [
        (lambda x: x[5], (8,), (4,)),
        (lambda x: (x[5], x)[1], (8,), (4,)),
        (lambda x: x[5:].max(), (8,), (4,)),
        (lambda x: x + x[::2][:3], (1,), (4,)),
        (lambda x: x + x.T, (4, 4), (4, 3)),
        (lambda x: ops.reshape(x, (2, -1)), (8,), (7,)),
        (lambda x: vision.box(x.astype("uint8"), 3), (5, 5, 3), (5, 5, 2)),
        (lambda x: vision.convert_color(x.astype("uint8"), "nv12", "rgb"), (6, 4), (6, 5)),
    ],
)
def test_an_error_does_not_depend_on_earlier_sizes(function, good, bad):
    with pytest.raises(lw.ModelError) as alone:
        lw.jit(function)(randoms(*bad))
    jitted = lw.jit(function)
    jitted(randoms(*good))
    with pytest.raises(lw.ModelError) as later:
        jitted(randoms(*bad))
    assert str(later.value) == str(alone.value)
    assert "?" not in str(later.value) and "#" not in str(later.value)


@pytest.mark.parametrize("side", [0, -3, 2**24 + 1, 10**30])
def test_a_bad_target_is_refused_after_a_good_one(side):
    vision.resize(PICTURE, (4, 4))
    with pytest.raises(lw.ModelError, match=rf"ResizeImage of uint8\[420,430,3\].*not \[{side},4\]"):
        vision.resize(PICTURE, (side, 4))


def test_compile_gives_fixed_shapes_from_the_same_trace():
    traces = []
    jitted = lw.jit(lambda x: traces.append(x.ndim) or x * 2)
    jitted(randoms(7))
    model = jitted.compile(randoms(9))
    assert (model.inputs[0].shape, model.outputs[0].shape, traces) == ((9,), (9,), [1])
    assert jitted.compile(randoms(9)) is model


def test_results_do_not_depend_on_the_order_of_sizes():
    kernel = randoms(16, 16, 3, 3)
    images = [randoms(1, 16, side, side + 1) for side in (3, 9, 40)]
    forward, backward = (lw.jit(lambda x: ops.conv(x, kernel, pads=1)) for _ in range(2))
    assert [forward(x).tobytes() for x in images] == [backward(x).tobytes() for x in images[::-1]][::-1]
