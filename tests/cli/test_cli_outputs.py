"""What `run` writes with -o, and how it names classes."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import lanewise as lw

LEVELS = np.random.default_rng(0).integers(0, 256, (6, 8, 4), np.uint8)
GREY, RGB = LEVELS[..., 0], LEVELS[..., :3]
CLASSES = GREY % 5 * 2
SCORES = np.eye(9, dtype=np.float32)[CLASSES][None] * 20 - 7


@pytest.fixture
def run(lanewise):
    """Runs a model whose outputs y0, y1... are the given arrays. `photo` is the shape of one more input."""

    def run(arrays, *options, photo=None, status=0):
        graph, inputs = lw.Graph(), {f"x{at}": array for at, array in enumerate(arrays)}
        for at, (name, array) in enumerate(inputs.items()):
            graph.output(f"y{at}", lw.ops.identity(graph.input(name, array.shape, array.dtype)))
        if photo:
            graph.input("photo", photo)
            inputs["photo"] = np.zeros(photo, np.float32)
        lw.compile(graph).save("net.lw")
        np.savez("inputs.npz", **inputs)
        return lanewise("run", "net.lw", "inputs.npz", *options, status=status)

    return run


def opened(path):
    with Image.open(path) as image:
        return image.format, image.mode, np.asarray(image)


def channels_first(array):
    return np.moveaxis(array, -1, -3)


@pytest.mark.parametrize(
    ("output", "options", "mode", "expected"),
    [
        (GREY, [], "L", GREY),
        (GREY[None] / 255, [], "L", GREY),
        (GREY[None, :, :4] / 255, ["--layout", "nhwc"], "L", GREY[:, :4]),
        (np.float16(GREY[None, ..., None] / 255), [], "L", GREY),
        (GREY[None, None] > 99, [], "L", (GREY > 99) * 255),
        (np.float32([[-3, -1], [0, 2]]), [], "L", [[0, 102], [153, 255]]),
        (np.full((2, 2), 7.0), [], "L", np.zeros((2, 2))),
        (RGB, [], "RGB", RGB),
        (RGB[None], ["--bgr"], "RGB", RGB[..., ::-1]),
        (channels_first(RGB)[None] / 255, [], "RGB", RGB),
        (LEVELS[None].astype(np.int32), [], "RGBA", LEVELS),
        (CLASSES[None].astype(np.int64), [], "P", CLASSES),
        (SCORES, ["--layout", "NHWC"], "P", CLASSES),
        (channels_first(SCORES), ["--layout", "nchw"], "P", CLASSES),
    ],
)
def test_an_output_becomes_a_picture(run, output, options, mode, expected):
    run([output], "-o", "out.png", *options)
    assert opened("out.png")[:2] == ("PNG", mode)
    np.testing.assert_array_equal(opened("out.png")[2], expected)


@pytest.mark.parametrize(
    ("scores", "photo"), [(SCORES, (1, 6, 8, 3)), (channels_first(SCORES), (1, 3, 6, 8))]
)
def test_a_segmenters_scores_have_its_inputs_layout(run, lanewise, scores, photo):
    run([scores], "-o", "mask.png", photo=photo)
    np.testing.assert_array_equal(opened("mask.png")[2], CLASSES)
    assert "best of 9 classes" in lanewise.notes


def test_a_quantised_output_is_drawn_as_its_real_values(lanewise):
    graph = lw.Graph()
    graph.output("y", lw.ops.quantize(graph.input("x", GREY.shape), 1 / 255, -128))
    lw.compile(graph).save("net.lw")
    np.save("x.npy", np.float32(GREY / 255))
    lanewise("run", "net.lw", "x.npy", "-o", "out.png")
    np.testing.assert_array_equal(opened("out.png")[2], GREY)


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("a.PNG", "PNG"),
        ("a.Tif", "TIFF"),
        ("a.bmp", "BMP"),
        ("a.gif", "GIF"),
        ("a.JPG", "JPEG"),
        ("a.ppm", "PPM"),
    ],
)
def test_the_suffix_picks_the_pictures_format(run, name, format):
    run([CLASSES.astype(np.int32)], "-o", name)
    assert opened(name)[0] == format
    if format not in ("JPEG", "PPM"):
        np.testing.assert_array_equal(opened(name)[2], CLASSES)


@pytest.mark.parametrize("name", ["a.npy", "a.NPY", "a.npz", "a.NpZ", "a", "a.out", "a.h5"])
def test_arrays_are_saved_under_exactly_the_given_name(run, lanewise, name):
    run([RGB], "-o", name)
    saved = np.load(name)
    np.testing.assert_array_equal(saved if name.lower() == "a.npy" else saved["y0"], RGB)
    assert ("written as a .npz" in lanewise.notes) == (".np" not in name.lower())


@pytest.mark.parametrize(
    ("outputs", "name", "cause"),
    [
        ([GREY, GREY], "a.png", "one array, not 2"),
        ([GREY, GREY], "a.npy", "one array, not 2"),
        ([np.ones((1, 10))], "a.png", "one row of numbers"),
        ([np.ones(10)], "a.png", "not one picture"),
        ([np.ones((0, 10))], "a.png", "not one picture"),
        ([np.stack([RGB, RGB])], "a.png", "not one picture"),
        ([SCORES], "a.png", "--layout"),
        ([GREY * np.nan], "a.png", "NaN"),
        ([GREY + np.inf], "a.png", "infinity"),
        ([np.int32([[-1, 0], [0, 300]])], "a.png", "from -1 to 300"),
        ([LEVELS], "a.jpg", "RGBA"),
        ([GREY], "a.psd", "PSD pictures cannot be written"),
    ],
)
def test_outputs_that_do_not_suit_the_suffix_leave_the_file_alone(run, outputs, name, cause):
    Path(name).write_text("precious")
    assert cause in run(outputs, "-o", name, status=2)
    assert Path(name).read_text() == "precious"


@pytest.mark.parametrize(("name", "is_noted"), [("a.TFLITE", True), ("a.png", True), ("a.lw", False)])
def test_compile_says_when_the_suffix_is_another_formats(run, lanewise, name, is_noted):
    run([GREY])
    lanewise("compile", "net.lw", "-o", name)
    assert ("holds a saved model" in lanewise.notes) == is_noted
    np.testing.assert_array_equal(lw.compile(name)(GREY), GREY)


def labels(count):
    Path("labels.txt").write_text("".join(f"class {index}\n" for index in range(count)))
    return "--labels", "labels.txt"


def seventh_of(count):
    return np.eye(1, count, 7, dtype=np.float32)


@pytest.mark.parametrize(
    ("names", "scores", "label", "note"),
    [
        (1000, 1000, "class 7", ""),
        (1001, 1000, "class 8", "dropping the first, 'class 0'"),
        (1000, 1001, "class 6", "'class 0' is class 1"),
    ],
)
def test_a_background_class_is_assumed_aloud(run, lanewise, names, scores, label, note):
    assert run([seventh_of(scores)], *labels(names), "--json")["outputs"]["y0"]["top"][0]["label"] == label
    assert note in lanewise.notes and bool(lanewise.notes) == bool(note)


def test_an_output_that_the_labels_do_not_fit_is_named(run, lanewise):
    outputs = run([seventh_of(10), seventh_of(11)], *labels(10), "--json")["outputs"]
    assert [each["top"][0].get("label") for each in outputs.values()] == ["class 7", None]
    assert "'y1' has 11 scores" in lanewise.notes


@pytest.mark.parametrize(
    ("output", "options", "cause"),
    [
        (seventh_of(9), ["-o", "a.npz"], "10 names, but 'y0' has 9 scores"),
        (seventh_of(11), ["-o", "a.npz"], "10 names, but 'y0' has 11 scores"),
        (np.ones((2, 10)), [], "no output is one row of scores"),
        (seventh_of(10), ["--intermediates"], "takes no --labels"),
        (seventh_of(10), ["-o", "labels.txt"], "also read by this command"),
    ],
)
def test_labels_that_cannot_be_used_are_an_error_and_nothing_is_written(run, output, options, cause):
    assert cause in run([output], *labels(10), *options, status=2)
    assert not Path("a.npz").exists() and Path("labels.txt").read_text().startswith("class 0")
