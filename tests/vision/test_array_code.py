"""Plain array code on images gives NumPy's results, and runs in the strips of the image functions."""

import numpy as np
import pytest
from test_image_templates import check
from vision_harness import BASE_SETS, assert_matches_reference, cropped, noise, results

import lanewise as lw
from lanewise import ops, vision

RED = np.uint8([255, 0, 0])
GAINS = np.float32([0.9, 1, 0.5])


def where(*operands):
    return (np.where if isinstance(operands[0], np.ndarray) else ops.where)(*operands)


def stack(channels):
    return (np.stack if isinstance(channels[0], np.ndarray) else ops.stack)(channels, axis=2)


def floats(x):
    return x.astype(np.float32)


MOVES = [
    lambda x: x[::-1],
    lambda x: x[:, ::-1],
    lambda x: x[..., ::-1],
    lambda x: x[::-2, -2:2:-3, 2::-1],
    lambda x: x[1:, 5:],
    lambda x: x[:, ::2, 1:],
    lambda x: x[:, ::-1, 1],
    lambda x: x[..., [2, 0, 0, -2]],
    lambda x: x.transpose(2, 0, 1),
    lambda x: stack([x[..., 2], x[..., 1]]),
    lambda x: stack([x[..., 2], x[..., 0], x[..., 1]]),
]
ARITHMETIC = [
    lambda a, b: where((b[..., 0] > 100)[..., None], a, RED),
    lambda a, b: where((b[..., :1] <= a) & ~(b == 255), floats(a), floats(b) * -1),
    lambda a, b: (a & ~b[..., 1:2]) ^ 7,
    lambda a, b: a * b[..., :1].astype(bool) + RED,
    lambda a, b: (floats(a) * 0.7 + floats(b) * 0.3 + 0.5).astype(np.uint8),
    lambda a, b: floats(a) * -1.1 - 3.3 - floats(b) * 0.3 - floats(a) + 0.1 + 0.7 + (floats(b) + 0.2),
    lambda a, b: (100 - floats(a) * GAINS * (floats(b[..., 2:]) / 255)).astype(np.int16),
    lambda a, b: sum(floats(a[..., at]) * floats(b[..., at - 1]) for at in range(3)) >= 9000,
    lambda a, b: (floats(a) - floats(b[0, 0])) / (floats(b[:1, :1, :1]) + 1),
]


def each_of(functions):
    return lambda *images: tuple(function(*images) for function in functions)


def assert_matches_numpy(function, arrays):
    for actual, wanted in zip(results(function, arrays, "neon", threads=2), function(*arrays), strict=True):
        np.testing.assert_array_equal(actual, wanted, strict=True)


@pytest.mark.emulated
@pytest.mark.parametrize("isa", BASE_SETS)
def test_moves_and_arithmetic_give_numpys_results(isa, monkeypatch):
    monkeypatch.setenv("LANEWISE_ISA", isa)
    assert_matches_numpy(each_of(MOVES), [cropped(noise(9, 131, 3))])
    assert_matches_numpy(each_of(ARITHMETIC), [noise(5, 350, 3), cropped(noise(5, 350, 3, seed=1))])


@pytest.mark.parametrize("image", [noise(3, 17, 4, dtype=np.int16), floats(noise(4, 33, 3)), noise(5, 6, 3)])
def test_moves_of_other_images(image):
    assert_matches_numpy(each_of(MOVES), [image])


@pytest.mark.emulated
@pytest.mark.parametrize("dtype, channels", [(np.uint8, 3), (np.uint8, 4), (np.int16, 2), (np.int32, 3)])
def test_moves_of_a_batch(dtype, channels):
    """No stage takes four axes, so these try the plain kernels."""
    moves = [
        lambda x: x[:, :, ::-1],
        lambda x: x[..., ::-1],
        lambda x: x[:, :, ::-1, 1],
        lambda x: x.transpose(0, 3, 1, 2),
        lambda x: x.reshape(2, channels, 3, -1).transpose(0, 2, 3, 1),
    ]
    assert_matches_numpy(each_of(moves), [noise(2, 3, 141, channels, dtype=dtype)])


def test_a_tensor_of_integers_as_an_index():
    def picks(x, at):
        return x[at], x[None, :, at, None], x[1:, np.array(2)], x[..., at[0]]

    assert_matches_numpy(picks, [noise(4, 5, 3), np.int8([[0, -1], [2, 2]])])
    with pytest.raises(lw.Error, match="one list or tensor of integers"):
        lw.jit(lambda x: x[0, :, [1, 2]])(noise(4, 5, 3))


def test_other_spellings():
    def spellings(x):
        first, rest = ops.split(x, [1, 2], axis=-1)
        repeats = ops.tile(first, [1, 1, 3]), ops.expand(first, [1, 1, 4])
        return *repeats, ops.concat([rest, first, first], axis=2), ops.round(ops.clip(x * 1.5, 20, 200))

    assert_matches_reference(spellings, [noise(5, 37, 3)], "neon")


def test_floats_beyond_a_byte_wrap_as_they_do_through_int64():
    numbers = np.float32([[-1.5, 256.9, 2**31 - 128, 2**31, -(2**40), np.inf, np.nan, 300] * 3] * 2)
    expected = np.uint8([[255, 0, 128, 0, 0, 0, 0, 44] * 3] * 2)
    np.testing.assert_array_equal(ops.cast(numbers, to="uint8"), expected)


@pytest.mark.parametrize("view", [np.s_[..., ::-1], np.s_[:, ::-1], np.s_[..., 1:], np.s_[::2, ::-1, 0]])
def test_eager_calls_take_views(view):
    image = noise(30, 40, 4)[view]
    np.testing.assert_array_equal(vision.abs_diff(image, np.zeros(image.shape, np.uint8)), image)


def overlay(image):
    swapped = image[:, ::-1, ::-1]
    blurred = vision.gaussian(swapped, 5)
    sharp = ops.clip(swapped * 1.5 - blurred * 0.5, 0, 255).astype(np.uint8)
    return ops.where((vision.erode(blurred[..., 1], 3) > 100)[..., None], sharp, RED)


def test_array_code_joins_the_strips():
    image = noise(2160, 3840, 3)
    model = lw.jit(overlay, backends=["neon"], threads=1).compile(image)
    assert len(model.profile({"image": image}, runs=1).kernels) == 1
    assert model.explain().arena_bytes < image.nbytes // 10
    assert_matches_reference(overlay, [image[:150, :70]], "neon", threads=2)


def test_one_template_serves_many_sizes():
    assert check(overlay, [noise(*size, 3) for size in [(41, 70), (23, 131), (150, 37)]]) == 1


@pytest.mark.emulated
@pytest.mark.parametrize("mode", ["linear", "cubic"])
@pytest.mark.parametrize(
    "shape, sizes", [((7, 9), (30, 41)), ((2, 3, 5, 3), (2, 16, 4, 3)), ((20, 30, 2), (9, 11, 2))]
)
def test_a_float_resize_of_narrow_pixels(shape, sizes, mode):
    def resize(x):
        return ops.resize(x, sizes=sizes, mode=mode)

    ours, theirs = (
        results(resize, [floats(noise(*shape))], backend, threads=2) for backend in ("neon", "ref")
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-3)


@pytest.mark.parametrize("scales, joins", [((2, 0.5, 1), True), ((1.3, 2, 1), False)])
def test_a_bilinear_resize_joins_the_strips_if_its_scales_give_whole_sizes(scales, joins):
    def upscale(x):
        return ops.resize(x / 255, scales=scales, mode="linear") * 2

    image = noise(9, 50, 3)
    model = lw.jit(upscale, backends=["neon"]).compile(image)
    assert (len(model.profile({"x": image}, runs=1).kernels) == 1) == joins
    np.testing.assert_allclose(model(image), results(upscale, [image], "ref")[0], atol=1e-6)


def test_an_operand_of_open_size_may_turn_out_to_be_one_pixel():
    graph = lw.Graph()
    a, b = (graph.input(name, (None, None, 3), np.uint8) for name in "ab")
    graph.output("y", floats(a) - floats(b) * 2)
    model = lw.compile(graph, backends=["neon"])
    image, pixel = noise(70, 50, 3), noise(1, 1, 3)
    for first, second in (image, pixel), (pixel, image), (pixel, pixel):
        np.testing.assert_array_equal(model(first, second), floats(first) - floats(second) * 2)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_an_eager_function_takes_large_flipped_views(dtype):
    rgb, gray = noise(230, 210, 3, dtype=dtype), noise(400, 390, dtype=dtype)
    for view in (
        rgb[:, ::-1],
        rgb[..., ::-1],
        rgb[::-1, -3:4:-1, ::-1],
        rgb[::-1],
        gray[2:, ::-1],
        gray.T[:, ::-1],
    ):
        np.testing.assert_array_equal(vision.rotate90(view), np.rot90(view), strict=True)
