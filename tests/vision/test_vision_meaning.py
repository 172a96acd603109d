"""What the image functions compute: worked examples, OpenCV's results, and what they refuse."""

from functools import partial

import cv2
import numpy as np
import pytest
from vision_cases import frame
from vision_harness import noise, results

import lanewise as lw
from lanewise import ops, vision
from lanewise._frontend.apply import apply
from lanewise.plugin import operators
from lanewise_ref._registry import evaluate

every_backend = pytest.mark.parametrize("backend", ["ref", "neon", "cl"])
NINE = np.uint8([[10, 20, 30], [40, 50, 60], [70, 80, 90]])
SMOOTH, ACROSS = np.outer([1, 2, 1], [1, 2, 1]), np.outer([1, 2, 1], [-1, 0, 1])


@every_backend
@pytest.mark.parametrize(
    ("image", "options", "expected"),
    [
        (NINE, {"kernel": SMOOTH, "border": "constant"}, [[13, 22, 20], [32, 50, 42], [35, 52, 43]]),
        (NINE, {"kernel": SMOOTH}, [[20, 27, 35], [42, 50, 57], [65, 72, 80]]),
        (NINE, {"kernel": SMOOTH, "border": "valid"}, [[50]]),
        (NINE, {"kernel": ACROSS, "scale": 1, "border": "valid"}, [[80]]),
        (NINE, {"kernel": -ACROSS, "scale": 1, "border": "valid", "dtype": "int16"}, [[-80]]),
        (NINE, {"kernel": -ACROSS, "scale": 1, "border": "valid"}, [[0]]),
        (np.uint8([[7]]), {"kernel": [[-1]], "scale": 2, "dtype": "int16"}, [[-3]]),
        (np.uint8([[1]]), {"kernel": [[41]], "scale": 41}, [[1]]),
    ],
)
def test_worked_convolutions(backend, image, options, expected):
    assert results(partial(vision.convolve, **options), [image], backend)[0].tolist() == expected


@every_backend
def test_the_corners_of_a_square(backend):
    image = np.zeros((16, 16), np.uint8)
    corners = partial(vision.harris_corners, threshold=1e-4)
    assert results(corners, [image + 9], backend)[0].shape == (0, 3)
    image[4:12, 4:12] = 255
    (found,) = results(corners, [image], backend)
    assert found[:, :2].tolist() == [[4, 4], [11, 4], [4, 11], [11, 11]]
    assert found[:, 2] == pytest.approx([0.09719] * 4, rel=1e-4)


@every_backend
def test_the_later_of_equal_neighbours_is_the_maximum(backend):
    suppress = partial(apply, operators.SuppressNonMaxima(border="constant"))
    assert results(suppress, [np.float32([[0, 5, 5, 0]])], backend)[0].tolist() == [[0, 0, 5, 0]]


@every_backend
def test_a_corner_at_exactly_the_min_distance_stays(backend):
    strengths = np.zeros((5, 4), np.float32)
    strengths[[0, 4, 3], [0, 3, 3]] = 9, 8, 7
    select = partial(apply, operators.SelectCorners(min_distance=5))
    assert results(select, [strengths], backend)[0].tolist() == [[0, 0, 9], [3, 4, 8]]


@every_backend
@pytest.mark.parametrize(
    ("operator", "a", "b", "dtype", "wrapped", "saturated"),
    [
        (ops.sub, np.uint8([10]), np.uint8([20]), None, 246, 0),
        (ops.sub, np.uint8([10]), np.uint8([20]), "int16", -10, -10),
        (ops.add, np.uint8([200]), np.uint8([100]), None, 44, 255),
        (ops.sub, np.int16([-32768]), np.int16([1]), None, 32767, -32768),
        (ops.sub, np.uint8([10]), np.float32([20.5]), "float16", -10.5, -10.5),
    ],
)
def test_worked_sums(backend, operator, a, b, dtype, wrapped, saturated):
    for overflow, expected in ("wrap", wrapped), ("saturate", saturated):
        assert results(partial(operator, overflow=overflow, dtype=dtype), [a, b], backend)[0] == [expected]


@every_backend
def test_a_worked_quantised_difference(backend):
    graph = lw.Graph()
    a = graph.input("a", (2,), "uint8", quantization=(0.5, 10))
    b = graph.input("b", (2,), "uint8", quantization=(0.25, 20))
    graph.output("y", ops.quantize(ops.dequantize(a) - ops.dequantize(b), 0.5, 3, dtype="uint8"))
    model = lw.compile(graph, backends=[backend])
    assert model(np.uint8([200, 10]), np.uint8([50, 100])).tolist() == [178, 0]


CV_BORDERS = {
    "replicate": cv2.BORDER_REPLICATE,
    "constant": cv2.BORDER_CONSTANT,
    "reflect": cv2.BORDER_REFLECT_101,
}
TILT = np.array([[0.9, 0.3, -4.2], [-0.3, 0.9, 11.7]])


def assert_within_a_level(ours, theirs):
    np.testing.assert_allclose(np.asarray(ours, int), np.asarray(theirs, int), rtol=0, atol=1, strict=True)


@pytest.mark.parametrize("shape", [(37, 71), (20, 33, 3), (9, 18, 4)])
@pytest.mark.parametrize("border", CV_BORDERS)
def test_stencils_agree_with_opencv(border, shape):
    x, edge, block = noise(*shape), {"borderType": CV_BORDERS[border]}, np.ones((3, 5), np.uint8)
    kernel = np.arange(15).reshape(3, 5)
    for ours, theirs in [
        (vision.convolve(x, kernel, border=border), cv2.filter2D(x, -1, kernel / kernel.sum(), **edge)),
        (vision.gaussian(x, 5, border=border), cv2.GaussianBlur(x, (5, 5), 0, **edge)),
        (vision.gaussian(x, 7, 1.3, border=border), cv2.GaussianBlur(x, (7, 7), 1.3, **edge)),
        (vision.box(x, 5, border=border), cv2.blur(x, (5, 5), **edge)),
        (vision.erode(x, (3, 5), border=border), cv2.erode(x, block, borderValue=0, **edge)),
        (vision.dilate(x, (3, 5), border=border), cv2.dilate(x, block, borderValue=0, **edge)),
        (
            vision.sobel(x, 5, border=border),
            [cv2.Sobel(x, cv2.CV_16S, dx, 1 - dx, ksize=5, **edge) for dx in (1, 0)],
        ),
        (vision.median(x, 5), cv2.medianBlur(x, 5)),
        (
            vision.warp_affine(x, TILT, (30, 50), border=border),
            cv2.warpAffine(x, TILT, (50, 30), borderMode=CV_BORDERS[border]),
        ),
    ]:
        assert_within_a_level(ours, theirs)


@pytest.mark.parametrize(
    ("interpolation", "flag", "size"),
    [
        ("nearest", cv2.INTER_NEAREST, (16, 128)),
        ("bilinear", cv2.INTER_LINEAR, (17, 90)),
        ("area", cv2.INTER_AREA, (11, 25)),
    ],
)
def test_resizing_agrees_with_opencv(interpolation, flag, size):
    x = noise(37, 71, 3)
    assert_within_a_level(
        vision.resize(x, size, interpolation), cv2.resize(x, size[::-1], interpolation=flag)
    )


@pytest.mark.parametrize(
    ("source", "target", "code"),
    [
        ("nv12", "rgb", cv2.COLOR_YUV2RGB_NV12),
        ("nv21", "bgr", cv2.COLOR_YUV2BGR_NV21),
        ("i420", "rgba", cv2.COLOR_YUV2RGBA_I420),
        ("yuyv", "rgb", cv2.COLOR_YUV2RGB_YUYV),
        ("bgr", "gray", cv2.COLOR_BGR2GRAY),
        ("rgb", "i420", cv2.COLOR_RGB2YUV_I420),
        ("rgba", "bgr", cv2.COLOR_RGBA2BGR),
    ],
)
def test_colours_agree_with_opencv(source, target, code):
    x = frame(source, 36, 70)
    assert_within_a_level(vision.convert_color(x, source, target), cv2.cvtColor(x, code))


@pytest.mark.parametrize(
    ("call", "accepted"),
    [
        (lambda: vision.box(np.zeros((4, 4), np.int32), 3), "must be uint8, uint16 or float32, not int32"),
        (lambda: vision.box(noise(4, 4, 2), 3), "must be 1, 3 or 4, not 2"),
        (lambda: vision.gaussian(noise(4, 4), 4), "must be odd"),
        (lambda: vision.sobel(noise(4, 4), 9), "must be 3, 5 or 7, not 9"),
        (lambda: vision.convert_color(noise(6, 5), "nv12", "rgb"), "even height and width"),
        (lambda: vision.convert_color(noise(7, 4), "nv12", "rgb"), "even height and width"),
        (lambda: vision.erode(noise(4, 4), 3, border="wrap"), "replicate, constant, reflect or valid"),
    ],
)
def test_an_error_says_what_is_accepted(call, accepted):
    with pytest.raises(lw.Error, match=accepted):
        call()


@pytest.mark.parametrize("border", ["replicate", "constant", "reflect"])
def test_a_stencil_keeps_the_shape_of_an_empty_constant(border):
    nothing = np.zeros((3, 0), np.uint8)
    dilate = operators.Dilate((5, 5), border=border)
    assert evaluate(dilate, [nothing])[0].shape == (3, 0)
