"""The native geometric kernels give the reference's results, on every instruction set and in templates."""

from functools import partial

import numpy as np
import pytest
from geometry_cases import AFFINE, BOXES, TYPES, detections, picture, resizes_and_turns, warp_inputs, warps
from vision_harness import BASE_SETS, assert_matches_reference, cropped, results

import lanewise as lw
import lanewise_neon._device
from lanewise import ops, vision

pytestmark = pytest.mark.emulated

FORMATS = [(dtype, channels) for dtype in TYPES for channels in [(), (3,), (4,)]]


def assert_each_set_matches(function, calls, monkeypatch):
    """One function serves all `calls`, so their sizes are traced."""
    expected = [results(function, arrays, "ref") for arrays in calls]
    for isa in BASE_SETS:
        monkeypatch.setenv("LANEWISE_ISA", isa)
        native = lw.jit(function, backends=["neon"], threads=2)
        for arrays, wanted in zip(calls, expected, strict=True):
            for at, pair in enumerate(zip(native(*arrays), wanted, strict=True)):
                np.testing.assert_array_equal(*pair, f"output {at} on {isa}, {arrays[0].shape}", strict=True)


@pytest.mark.parametrize("interpolation", ["bilinear", "nearest"])
@pytest.mark.parametrize(("dtype", "channels"), FORMATS)
def test_warps(dtype, channels, interpolation, monkeypatch):
    at = FORMATS.index((dtype, channels))
    border = ("constant", "replicate", "reflect")[(at + at // 3) % 3]  # Each type and layout meets each.
    images = [picture(23, 90, *channels, dtype=dtype), picture(2, 2, *channels, dtype=dtype)]
    function = partial(warps, interpolation=interpolation, border=border, border_value=200)
    assert_each_set_matches(function, list(map(warp_inputs, images)), monkeypatch)


@pytest.mark.parametrize(("dtype", "channels"), FORMATS)
def test_resizes_and_turns(dtype, channels, monkeypatch):
    images = [picture(67, 71, *channels, dtype=dtype), picture(7, 11, *channels, dtype=dtype)]
    assert_each_set_matches(resizes_and_turns, [[image] for image in images], monkeypatch)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(1, 1), (1, 1, 3), (9, 1, 3), (23, 90, 3)])
def test_thin_images_and_crops_of_larger_ones(shape, dtype):
    image = cropped(picture(*shape, dtype=dtype))
    assert_matches_reference(partial(warps, border="replicate"), warp_inputs(image), "neon")
    assert_matches_reference(resizes_and_turns, [image], "neon")


def test_floats_that_are_not_finite_spread_as_in_the_reference():
    image = picture(23, 90, dtype="float32")
    image[::5, ::7], image[3, 3:6] = np.nan, np.inf
    assert_matches_reference(
        partial(warps, border="constant", border_value=np.inf), warp_inputs(image), "neon"
    )
    assert_matches_reference(resizes_and_turns, [image], "neon")


def test_suppression(monkeypatch):
    def choices(boxes, scores, classes):
        return (
            vision.nms(boxes, scores),
            vision.nms(boxes, scores, 0.3, score_threshold=0.5, classes=classes, limit=20),
            vision.nms(boxes, scores, 0.1, classes=classes.astype("int32")),
        )

    boxes, scores, classes = detections(300)
    boxes[7, 1], scores[9] = np.nan, np.nan
    assert_each_set_matches(choices, [(boxes, scores, classes << 20), detections(3)], monkeypatch)


@pytest.mark.parametrize("dtype", TYPES)
def test_stages_before_and_after_share_strips(dtype, monkeypatch):
    def chain(image, boxes):
        boxed = vision.letterbox(vision.resize(image, (90, 60)), (131, 40), border_value=9)
        turned = vision.rotate90(vision.warp_affine(boxed, AFFINE[0], (50, 66)))
        crops = vision.crop_and_resize(image, boxes, (5, 9))
        return boxed, vision.resize(turned, (20, 31), "area"), ops.transpose(crops / 255, perm=(0, 3, 1, 2))

    monkeypatch.setattr(lanewise_neon._device, "_level2_bytes", lambda: 4 << 10)
    assert_matches_reference(chain, [picture(75, 70, 3, dtype=dtype), BOXES], "neon", threads=2)


def test_one_template_serves_other_sizes_and_counts():
    graph = lw.Graph()
    image, boxes = graph.input("image", (None, None, 3), "uint16"), graph.input("boxes", (None, 4))
    graph.output("boxed", vision.letterbox(image, (32, 32)))
    graph.output("turned", vision.rotate90(image))
    graph.output("crops", vision.crop_and_resize(image, boxes, (8, 8)))
    model = lw.compile(graph, backends=["neon"])
    for shape, count in [((41, 70), 3), ((23, 131), 9), ((150, 37), 2)]:
        model(picture(*shape, 3, dtype="uint16"), BOXES[:count])
    assert model._executor.first_stage.history.planned == 1


@pytest.mark.parametrize("channels", [(), (3,)])
def test_scaling_joins_the_crops(channels):
    def scaled(image, boxes):
        crops = vision.crop_and_resize(image, boxes, (5, 9)) / np.float32([2, 4, 8] if channels else 2)
        return crops.transpose(0, 3, 1, 2) if channels else crops[:, None]

    arrays = [picture(23, 90, *channels), BOXES]
    assert_matches_reference(scaled, arrays, "neon")
    assert_matches_reference(scaled, [arrays[0], BOXES[:1]], "neon")
    model = lw.jit(scaled, backends=["neon"]).compile(*arrays)
    assert model.explain().nodes[-1].kernel == "strips(warp_affine, lookup)"


def test_a_frame_is_converted_whole_only_for_crops():
    def chain(frame, boxes):
        rgb = vision.convert_color(frame, "nv12", "rgb")
        return vision.letterbox(rgb, (4, 4)), vision.crop_and_resize(rgb, boxes, (5, 9))

    graph, frame = lw.Graph(), picture(36, 90)
    for at, result in enumerate(
        chain(graph.input("frame", (36, 90), "uint8"), graph.input("boxes", (None, 4)))
    ):
        graph.output(f"output {at}", result)
    model = lw.compile(graph, backends=["neon"])
    for count, conversions in (3, 1), (0, 0):
        for pair in zip(
            model(frame, BOXES[:count]), results(chain, [frame, BOXES[:count]], "ref"), strict=True
        ):
            np.testing.assert_array_equal(*pair, strict=True)
        kernels = [node.kernel for node in model.explain().nodes]
        assert kernels.count("convert_color") == conversions and "strips(pick" in "".join(kernels)
