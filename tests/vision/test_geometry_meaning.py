"""The geometric functions against OpenCV and NumPy, and what they do with unusual input."""

import cv2
import numpy as np
import pytest
from geometry_cases import AFFINE, BOXES, PERSPECTIVE, TYPES, detections, picture

import lanewise as lw
from lanewise import ops, vision
from lanewise._frontend import eager

TOLERANCES = {"uint8": 1, "uint16": 32, "float32": 0.0005}
BORDERS = {
    "constant": cv2.BORDER_CONSTANT,
    "replicate": cv2.BORDER_REPLICATE,
    "reflect": cv2.BORDER_REFLECT_101,
}
FLAGS = {"nearest": cv2.INTER_NEAREST, "bilinear": cv2.INTER_LINEAR, "area": cv2.INTER_AREA}


def assert_sampled(ours, theirs, interpolation="bilinear"):
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype) and ours.flags.c_contiguous
    errors = np.abs(ours.astype(np.float32) - theirs)
    if interpolation == "nearest":
        assert np.mean(errors == 0) >= 0.997
    else:
        assert errors.max() <= TOLERANCES[ours.dtype.name]
        assert ours.dtype != np.uint8 or errors.mean() <= 0.3


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    ("shape", "interpolation", "border"),
    [
        ((1080, 1920), "bilinear", "constant"),
        ((37, 71, 3), "bilinear", "reflect"),
        ((37, 71, 4), "bilinear", "replicate"),
        ((137, 171, 3), "nearest", "constant"),
    ],
)
def test_warps_agree_with_opencv(shape, interpolation, border, dtype):
    image, (height, width) = picture(*shape, dtype=dtype), shape[:2]
    if height > 1000:  # OpenCV's own float32 positions are too coarse for noise so far out.
        image = cv2.blur(image, (2, 2))
    ours = {"interpolation": interpolation, "border": border, "border_value": 1}
    theirs = {"borderMode": BORDERS[border], "borderValue": (1,) * 4}
    affine = cv2.getRotationMatrix2D((width / 2, height / 2), 15, 1.1)
    perspective = np.vstack([affine, (0.1 / width, 0.15 / height, 1)])
    y, x = np.indices((height, width), np.float32)
    x, y = x + 9 * np.sin(y / 7), y + 9 * np.cos(x / 11)
    flag = FLAGS[interpolation]
    for pair in [
        (
            vision.warp_affine(image, affine, (height, width), **ours),
            cv2.warpAffine(image, affine, (width, height), flags=flag, **theirs),
        ),
        (
            vision.warp_perspective(image, perspective, (height, width), **ours),
            cv2.warpPerspective(image, perspective, (width, height), flags=flag, **theirs),
        ),
        (vision.remap(image, x, y, **ours), cv2.remap(image, x, y, flag, **theirs)),
    ]:
        assert_sampled(*pair, interpolation)


@pytest.mark.parametrize("dtype", TYPES[1:])
@pytest.mark.parametrize(
    ("interpolation", "size"), [("nearest", (16, 128)), ("bilinear", (17, 90)), ("area", (11, 25))]
)
def test_wide_resizes_agree_with_opencv(interpolation, size, dtype):
    image = picture(37, 71, 3, dtype=dtype)
    expected = cv2.resize(image, size[::-1], interpolation=FLAGS[interpolation])
    assert_sampled(vision.resize(image, size, interpolation), expected, interpolation)


@pytest.mark.parametrize("dtype", TYPES)
def test_a_crop_of_a_whole_box_is_a_resized_slice(dtype):
    image, boxes = picture(90, 200, 3, dtype=dtype), [[0, 0, 200, 90], [31, 7, 160, 88], [5, 9, 75, 39]]
    expected = [cv2.resize(image[y0:y1, x0:x1], (70, 30)) for x0, y0, x1, y1 in boxes]
    crops = vision.crop_and_resize(image, boxes, (30, 70))
    assert_sampled(crops, np.stack(expected))
    np.testing.assert_array_equal(crops[2], image[9:39, 5:75])


@pytest.mark.parametrize(
    ("shape", "inner", "corner"),
    [((108, 192, 3), (36, 64), (14, 0)), ((128, 51), (64, 26), (0, 19)), ((25, 64), (25, 64), (19, 0))],
)
def test_a_letterbox_is_centred_and_unletterbox_undoes_it(shape, inner, corner):
    image, (top, left) = picture(*shape), corner
    expected = np.full((64, 64, *shape[2:]), 114, np.uint8)
    expected[top : top + inner[0], left : left + inner[1]] = cv2.resize(image, inner[::-1])
    assert_sampled(vision.letterbox(image, (64, 64), border_value=114), expected)
    box = [[left, top, left + inner[1], top + inner[0]]]
    found = vision.unletterbox(box, shape[:2], (64, 64))
    np.testing.assert_allclose(found, np.float32([[0, 0, shape[1], shape[0]]]), atol=1e-4, strict=True)


def test_a_letterbox_keeps_one_row_of_a_very_thin_image():
    assert vision.letterbox(np.ones((1, 999), np.uint8), (5, 9)).sum(1).tolist() == [0, 0, 9, 0, 0]


@pytest.mark.parametrize("turns", [-1, 0, 1, 2, 7])
def test_turns_are_numpys(turns):
    image = picture(19, 70, 3)
    np.testing.assert_array_equal(vision.rotate90(image, turns), np.rot90(image, turns), strict=True)


def test_nms_agrees_with_opencv():
    boxes, scores, classes = detections(500)
    rectangles = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).astype(np.float64)
    plain = cv2.dnn.NMSBoxes(rectangles, scores, 0.25, 0.45)
    by_class = cv2.dnn.NMSBoxesBatched(rectangles, scores, classes.astype(np.int32), 0.25, 0.45)
    assert len(plain) < len(by_class) < np.sum(scores > 0.25)
    assert vision.nms(boxes, scores, 0.45, score_threshold=0.25).tolist() == list(plain)
    assert vision.nms(boxes, scores, 0.45, score_threshold=0.25, classes=classes).tolist() == list(by_class)
    assert vision.nms(boxes, scores, 0.45, classes=classes, limit=9).tolist() == list(by_class[:9])


def test_nms_needs_both_thresholds_exceeded_and_prefers_the_lower_index():
    halves = [[0, 0, 2, 2], [0, 0, 2, 1], [0, 0, 2, 2], [9, 9, 10, 10]]
    assert vision.nms(halves, [1, 1, 1, 0.25], 0.5, score_threshold=0.25).tolist() == [0, 1]


def test_run_time_matrices_give_what_fixed_ones_do_or_else_the_border_value():
    image, options = picture(23, 90, 3), {"size": (9, 70), "border": "replicate", "border_value": 7}
    for warp, matrices, usable in (vision.warp_affine, AFFINE, 5), (vision.warp_perspective, PERSPECTIVE, 2):
        warped = lw.jit(warp)(image, matrices, **options)
        for matrix, result in zip(matrices[:usable], warped, strict=False):
            np.testing.assert_array_equal(result, warp(image, matrix, **options))
        assert (warped[usable:] == 7).all()
        for matrix in matrices[usable:]:
            with pytest.raises(lw.InputError, match="matrix must be finite and invertible"):
                warp(image, matrix, **options)


def test_positions_outside_or_not_finite():
    image = np.uint8([[10, 20]])
    x = np.float32([0.5, -1e30, 1e30, np.nan, np.inf])
    assert vision.remap(image, x, np.zeros(5), border="replicate", border_value=7).tolist() == [
        15,
        10,
        20,
        7,
        7,
    ]
    boxes = [[-9, 0, -5, 1], [2, 0, 0, 1], [0, 0, np.inf, 1]]
    crops = vision.crop_and_resize(image, boxes, (1, 2), border_value=7)
    assert crops[:, 0].tolist() == [[10, 10], [20, 10], [7, 7]]


def test_no_boxes_give_no_results():
    image = picture(9, 9, 3)
    assert vision.crop_and_resize(image, [], (4, 5)).shape == (0, 4, 5, 3)
    assert vision.warp_affine(image, AFFINE[:0], (4, 5)).shape == (0, 4, 5, 3)
    assert vision.warp_perspective(image, PERSPECTIVE[:0], (4, 5)).shape == (0, 4, 5, 3)
    assert vision.remap(image, [], []).shape == (0, 3)
    assert vision.nms([], [], classes=[]).shape == (0,)
    assert vision.unletterbox(BOXES[:0], (9, 9), (4, 5)).shape == (0, 4)


def test_new_values_compile_nothing(monkeypatch):
    image = picture(23, 90)

    def call_all(shift):
        boxes = (BOXES[: 2 + shift] + shift).tolist()
        vision.warp_affine(image, [[1, 0, shift], [0, 1, 0]], (5, 5 + shift))
        vision.warp_perspective(image, [[1, 0, shift], [0, 1, 0], [0, 0, 1]], (5, 5))
        vision.remap(image, [[shift, 1], [0, 0]], [[0, 1], [2, shift]])
        vision.crop_and_resize(image, vision.unletterbox(boxes, (23 + shift, 90), (9, 9)), (5, 5))
        vision.nms(boxes, [shift] * len(boxes), classes=[shift] * len(boxes))

    call_all(0)
    monkeypatch.setattr(eager, "compile", None)
    call_all(3)


def test_boxes_become_crops_in_one_model_for_any_count():
    def crops(image, boxes, scores):
        kept = vision.nms(boxes, scores, score_threshold=0.5, limit=16)
        found = vision.unletterbox(boxes[kept], (90, 160), (420, 420))
        return ops.transpose(
            vision.crop_and_resize(image, found, (12, 8)) / np.float32(255), perm=(0, 3, 1, 2)
        )

    image, (boxes, scores, _) = picture(90, 160, 3), detections(99)
    model = lw.jit(crops, backends=["neon"]).compile(image, boxes, scores)
    for count in (5, 0, 1, 16, 7):
        given = np.where(np.isin(np.arange(99), vision.nms(boxes, scores)[:count]), scores, 0)
        assert len(model(image, boxes, given)) == count
        np.testing.assert_array_equal(model(image, boxes, given), crops(image, boxes, given), strict=True)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda x: vision.warp_affine(x, np.eye(4), (5, 5)), "matrix must be 2x3"),
        (lambda x: vision.warp_perspective(x, AFFINE, (5, 5)), "matrix must be 3x3"),
        (lambda x: vision.warp_affine(x, AFFINE[0], (5, 5), interpolation="area"), "nearest or bilinear"),
        (lambda x: vision.remap(x, np.zeros((2, 3)), np.zeros((3, 2))), "shapes must be equal"),
        (lambda x: vision.crop_and_resize(x, [1, 2, 3, 4], (5, 5)), r"boxes must have shape \(n, 4\)"),
        (lambda x: vision.crop_and_resize(x, BOXES, (0, 5)), "sides must be from 1"),
        (lambda x: vision.letterbox(x, (5, 5), border_value=256), "border_value must be a grey level"),
        (lambda x: vision.unletterbox([1, 2, 3], (9, 9), (5, 5)), "x, y pairs"),
        (lambda x: vision.nms(BOXES, [1, 2]), "scores must have shape"),
        (lambda x: vision.nms(BOXES, BOXES[:, 0], classes=BOXES[:, 0]), "classes must be integers"),
        (lambda x: vision.nms(BOXES, BOXES[:, 0], limit=-1), "limit must be at least 0"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(lw.Error, match=cause):
        call(picture(9, 9))
