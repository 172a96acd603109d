"""Edges, corners, optical flow, HOG and components: what they mean, with OpenCV as the oracle."""

import cv2
import numpy as np
import pytest
from benchmarks.vision import features as oracle
from feature_scenes import scene
from vision_harness import noise, results

import lanewise as lw
from lanewise import vision

SIZES = [("ref", (37, 53)), ("neon", (37, 53)), ("neon", (1080, 1920))]
GREY, POINTS = np.zeros((20, 20), np.uint8), np.zeros((3, 2), np.float32)
on_each_size = pytest.mark.parametrize("backend, size", SIZES)
on_both = pytest.mark.parametrize("backend", ["ref", "neon"])


@on_each_size
@pytest.mark.parametrize(
    "low, high, aperture, norm",
    [(50, 150, 3, "l1"), (20.5, 90.5, 3, "l2"), (300, 900, 5, "l1"), (400, 2000, 5, "l2")],
)
def test_canny(low, high, aperture, norm, backend, size):
    image = scene(*size)
    (edges,) = results(lambda x: vision.canny(x, low, high, size=aperture, norm=norm), [image], backend)
    assert edges.any()
    np.testing.assert_array_equal(
        edges, cv2.Canny(image, low, high, None, aperture, norm == "l2"), strict=True
    )


@on_both
def test_one_strong_spot_lights_a_winding_edge_however_far_it_goes(backend):
    image = np.zeros((150, 200), np.uint8)
    turns = np.linspace(0, 14 * np.pi, 2000)
    spiral = np.stack([100 + 2.1 * turns * np.cos(turns), 75 + 1.6 * turns * np.sin(turns)], 1)
    cv2.polylines(image, [spiral.astype(np.int32)], False, 30, 3)
    find = lw.jit(lambda x: vision.canny(x, 40, 200), backends=[backend])
    assert not find(image).any()
    image[74:77, 191:194] = 90
    assert np.count_nonzero(find(image)) > 2000
    np.testing.assert_array_equal(find(image), cv2.Canny(image, 40, 200))


@on_each_size
@pytest.mark.parametrize("threshold, suppress", [(20, True), (0, True), (30, False)])
def test_fast_corners(threshold, suppress, backend, size):
    image = scene(*size)
    (corners,) = results(lambda x: vision.fast_corners(x, threshold, suppress=suppress), [image], backend)
    assert len(corners)
    oracle.check_corners(corners, cv2.FastFeatureDetector_create(threshold, suppress).detect(image), suppress)


@on_both
@pytest.mark.parametrize("contrast", [1, 2, 255])
def test_a_corners_strength_is_the_highest_threshold_that_keeps_it(contrast, backend):
    dot = np.zeros((7, 8), np.uint8)
    dot[3, 4] = contrast
    find = lw.jit(lambda x, threshold: vision.fast_corners(x, threshold, suppress=False), backends=[backend])
    assert find(dot, contrast - 1).tolist() == [[4, 3, contrast - 1]]
    assert find(dot, contrast).shape == (0, 3)


@pytest.mark.parametrize("backend, size", [("ref", (75, 101)), ("neon", (37, 53)), SIZES[-1]])
@pytest.mark.parametrize("window, levels", [(21, 4), (10, 2), (41, 9)])
def test_optical_flow(window, levels, backend, size):
    previous, current, points, truth = oracle.known_motion(scene(*size), 30 if backend == "ref" else 400)
    ours = results(
        lambda *arrays: vision.optical_flow(*arrays, window=window, levels=levels),
        [previous, current, points],
        backend,
    )
    theirs = cv2.calcOpticalFlowPyrLK(
        previous, current, points, None, winSize=(window,) * 2, maxLevel=levels - 1
    )
    oracle.check_flow(truth, ours, theirs)


@on_both
def test_points_that_are_outside_or_flat_or_leave_are_not_found_and_stay(backend):
    whole = scene(60, 124).copy()
    whole[:, :40] = 90
    odd = [[-0.6, 30], [60, 59.5], [np.nan, 5], [5, np.inf], [-3e38, 3e38], [15, 30], [118, 30]]
    points = np.float32([[80, 30], *odd])
    moved, found = results(vision.optical_flow, [whole[:, 4:], whole[:, :-4], points], backend)
    assert found.tolist() == [True] + [False] * len(odd)
    np.testing.assert_allclose(moved[0], (84, 30), atol=0.02)
    np.testing.assert_array_equal(moved[1:], points[1:])


@on_each_size
@pytest.mark.parametrize("cell, bins", [(8, 9), (5, 12)])
def test_hog(cell, bins, backend, size):
    image = scene(*size)
    (blocks,) = results(lambda x: vision.hog(x, cell=cell, bins=bins), [image], backend)
    assert blocks.dtype == np.float32
    assert blocks.shape == (size[0] // cell - 1, size[1] // cell - 1, 2, 2, bins)
    oracle.check_hog(
        blocks, oracle.hog_of_windows(blocks.shape, cell).compute(image, (cell, cell))[: blocks.size]
    )


@pytest.mark.parametrize("backend, size", [("ref", (150, 101)), ("neon", (150, 101)), ("neon", (1080, 1920))])
def test_hog_detect(backend, size):
    detector, weights, bias = oracle.people_detector()
    image, threshold = scene(*size), -3.0 if size[0] > 1000 else -9.0
    ours = results(
        lambda *arrays: vision.hog_detect(*arrays, bias, threshold=threshold), [image, weights], backend
    )
    assert len(ours[0])
    oracle.check_detections(threshold, ours, detector.detect(image, threshold, (8, 8)))


@on_each_size
@pytest.mark.parametrize("connectivity", [4, 8])
def test_connected_components(connectivity, backend, size):
    find = lw.jit(lambda x: vision.connected_components(x, connectivity=connectivity), backends=[backend])
    for mask in scene(*size) > 128, noise(size[0], 200) // 128 * 3, np.ones((9, size[1]), np.uint8):
        theirs = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=connectivity)
        oracle.check_components(find(mask), theirs)


@on_both
@pytest.mark.parametrize("size", [(1, 1), (0, 5), (5, 0), (1, 70), (6, 2, 1)])
def test_images_that_are_too_small_give_empty_results_eagerly(size, backend, monkeypatch):
    monkeypatch.setenv("LANEWISE_BACKENDS", backend)
    image = np.full(size, 9, np.uint8)
    np.testing.assert_array_equal(vision.canny(image, 1, 2), np.zeros_like(image), strict=True)
    assert vision.fast_corners(image, 1).shape == (0, 3)
    assert vision.hog(image).shape == (0, max(size[1] // 8 - 1, 0), 2, 2, 9)
    assert [it.shape for it in vision.hog_detect(image, np.ones((1, 1, 2, 2, 9), np.float32))] == [
        (0, 4),
        (0,),
    ]
    if image.size:
        assert vision.optical_flow(image, image, [[0, 0]])[1].tolist() == [False]
        for none in POINTS[:0], []:
            assert [it.shape for it in vision.optical_flow(image, image, none)] == [(0, 2), (0,)]
    labels, boxes, areas, _ = vision.connected_components(image)
    np.testing.assert_array_equal(labels, np.ones(size[:2], np.int32), strict=True)
    assert (boxes.tolist(), areas.tolist()) == (
        ([[0, 0, size[1], size[0]]], [image.size]) if image.size else ([], [])
    )


@pytest.mark.parametrize(
    "call, cause",
    [
        (lambda: vision.canny(GREY, 9, 3), "at most high"),
        (lambda: vision.canny(GREY, np.nan, 3), "low must be a number"),
        (lambda: vision.canny(GREY, 1, 3, size=7), "size must be 3 or 5"),
        (lambda: vision.canny(GREY, 1, 3, norm="max"), "norm must be l1 or l2"),
        (lambda: vision.canny(noise(5, 5, 3), 1, 3), "channels must be 1"),
        (lambda: vision.fast_corners(GREY, 256), "threshold must be a grey level"),
        (lambda: vision.optical_flow(GREY, GREY[1:], POINTS), "shapes must be equal"),
        (lambda: vision.optical_flow(GREY[:0], GREY[:0], POINTS), "must have pixels"),
        (lambda: vision.optical_flow(GREY, GREY, POINTS.T), "coordinates of a point must be 2"),
        (lambda: vision.optical_flow(GREY, GREY, POINTS.astype(float)), "points' type must be float32"),
        (lambda: vision.optical_flow(GREY, GREY, POINTS, window=1), "window must be from 3"),
        (lambda: vision.optical_flow(GREY, GREY, POINTS, levels=0), "levels must be at least 1"),
        (lambda: vision.optical_flow(GREY, GREY, POINTS, iterations=10**9), "iterations must be from 1"),
        (lambda: vision.hog(GREY, cell=0), "cell must be from 1"),
        (lambda: vision.hog(GREY.astype(np.float32)), "type must be uint8"),
        (lambda: vision.hog_detect(GREY, np.zeros(3780, np.float32)), "weights must be .rows, columns"),
        (lambda: vision.hog_detect(GREY, np.zeros((1, 1, 4, 1, 9), np.float32)), "weights must have shape"),
        (lambda: vision.connected_components(GREY, connectivity=6), "connectivity must be 4 or 8"),
    ],
)
def test_bad_arguments_are_refused(call, cause):
    with pytest.raises(lw.Error, match=cause):
        call()
