"""TopK, suppression and sampling give the reference's answers, with ties and NaN."""

import itertools

import numpy as np
import pytest
from neon_oracle import check, ints, normal, rng, whole

import lanewise as lw
from lanewise.plugin import operators as ops

pytestmark = [pytest.mark.emulated, pytest.mark.usefixtures("base_isa")]
ODD = [np.nan, np.inf, -np.inf, -0.0, 0.0]


def sprinkled(array, numbers=ODD, share=0.05):
    return np.where(rng.random(array.shape) < share, rng.choice(numbers, array.shape), array).astype("f")


@pytest.mark.parametrize("largest", [True, False])
def test_top_k(largest):
    for length, k in [(1, 1), (5, 5), (33, 1), (70, 6), (500, 37)]:
        check(ops.TopK(largest=largest), sprinkled(whole(3, length, low=-9, high=9)), ints(k), count=2)
    rising = np.arange(300, dtype="f")
    check(ops.TopK(largest=largest), np.stack([rising, -rising]), ints(4), count=1)
    check(ops.TopK(largest=largest), sprinkled(whole(2, 700, low=-300, high=300)), ints(400), count=2)
    for k in 9, 300:
        check(ops.TopK(largest=largest), sprinkled(whole(400, low=-9, high=9)).astype("f8"), ints(k), count=2)
        check(
            ops.TopK(largest=largest),
            whole(400, dtype="int64") * 2**40 + np.arange(400) % 3,
            ints(k),
            count=2,
        )
    for dtype in "float32", "float64", "int64", "int32", "int8", "uint8":
        check(ops.TopK(axis=1, largest=largest), whole(2, 90, 3, dtype=dtype), ints(7), count=2)


@pytest.mark.parametrize("centred", [False, True])
def test_non_max_suppression_takes_any_size(centred):
    def function(*inputs):
        return lw.ops.non_max_suppression(*inputs, center_point_box=centred)

    native, reference = (lw.jit(function, backends=[backend]) for backend in ("neon", "ref"))
    for count, *settings in [
        (0, 5, 0.5, 0),
        (3, -1, 0.5),
        (70, 4, 0.0, 7),
        (150, 2**62, 0.5),
        (40, 40, -1),
        (200, 99, 0.25, 3),
    ]:
        boxes = sprinkled(whole(2, count, 4, low=0, high=12), share=0.02)
        scores = sprinkled(whole(2, 2, count, low=-3, high=9))
        inputs = boxes, scores, np.int64(settings[:1]), *(np.float32([it]) for it in settings[1:])
        np.testing.assert_array_equal(native(*inputs), reference(*inputs))


@pytest.mark.parametrize("regular", [False, True])
def test_detection_post_process(regular):
    for count, classes, background, wanted, outputs in [
        (0, 2, 0, 3, 4),
        (90, 1, 1, 70, 4),
        (60, 19, 1, 8, 4),
        (9, 3, 0, 0, 4),
        (9, 3, 0, 2, 1),
    ]:
        op = ops.DetectionPostProcess(
            num_classes=classes,
            max_detections=wanted,
            nms_score_threshold=2,
            nms_iou_threshold=0.4,
            max_classes_per_detection=2,
            detections_per_class=5,
            use_regular_nms=regular,
        )
        scores = sprinkled(whole(2, count, classes + background, low=0, high=6), share=0.02)
        check(op, normal(2, count, 5), scores, rng.random((count, 4), "f"), count=outputs, tolerance=1e-6)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_grid_sample(mode):
    for padding, aligned in itertools.product(["zeros", "border", "reflection"], [False, True]):
        op = ops.GridSample(mode=mode, padding_mode=padding, align_corners=aligned)
        for sides, points in [((7,), (3,)), ((5, 6), (9, 61)), ((2, 1, 3), (2, 3, 3))]:
            grid = sprinkled(normal(2, *points, len(sides)), [*ODD, 1, -1, 1e9, -1e30], share=0.1)
            check(op, normal(2, 3, *sides), grid, tolerance=1e-5)


def test_grid_sample_ignores_a_nan_of_weight_zero():
    grid = np.float32([[[[-1, -1], [0, -1], [5, -1], [0.5, -1]]]])
    check(ops.GridSample(align_corners=True), np.float32([[[[1, 2, np.nan], [np.inf] * 3]]]), grid)


@pytest.mark.parametrize("mode", ["avg", "max"])
def test_roi_align(mode):
    for ratio, transformation in itertools.product([0, 2], ["half_pixel", "output_half_pixel"]):
        op = ops.RoiAlign(3, 2, mode, ratio, 0.5, transformation)
        rois = np.float32([*rng.uniform(-8, 50, (6, 4)), [0, 0, 42, 18], [4, 4, 4, 4], [-6, -6, 60, 30]])
        rois = sprinkled(rois) if ratio else rois
        owners = whole(9, dtype=np.int32 if ratio else np.int64, low=0, high=2)
        check(
            op, sprinkled(normal(2, 3 + 8 * ratio, 9, 21), [np.nan], share=0.01), rois, owners, tolerance=1e-5
        )


@pytest.mark.parametrize(
    ("right", "owner", "message"),
    [(2, 1, "batch index 1"), (2, -1, "batch index -1"), (1e9, 0, "samples"), (np.nan, 0, "samples")],
)
def test_roi_align_checks_its_regions(right, owner, message):
    with pytest.raises(lw.InputError, match=message):
        check(ops.RoiAlign(), normal(1, 1, 4, 4), np.float32([[0, 0, right, 2]]), np.int64([owner]))


def test_non_zero_of_any_type_rank_and_density():
    native = lw.jit(lw.ops.non_zero, backends=["neon"])
    sparse = sprinkled(np.zeros((3, 1, 150)), share=0.02)
    masks = (whole(*shape, low=-1, high=2) for shape in [(129,), (0, 3), (2, 5, 3)])
    integers = (mask.astype(dtype) for mask, dtype in zip(masks, ["bool", "int8", "int64"], strict=True))
    for x in *integers, sparse, sparse.astype(np.float16), sparse[::-1, :, ::2].astype(np.float64):
        np.testing.assert_array_equal(native(x), np.int64(np.nonzero(x)), strict=True)
