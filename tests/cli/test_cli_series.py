"""`run` on many files, with detectors, and with sizes that a model cannot take."""

import io
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import lanewise as lw

PLAIN = "--mean=0", "--std=1"


def save_model(function, **shapes):
    graph = lw.Graph()
    results = function(*(graph.input(name, shape) for name, shape in shapes.items()))
    for name, result in results.items():
        graph.output(name, result)
    lw.compile(graph).save("net.lw")
    return "net.lw"


def copying_model():
    return save_model(lambda x: {"y": lw.ops.relu(x)}, x=(1, 5, 6, 3))


def save_grey(levels):
    for name, level in levels.items():
        Path(name).parent.mkdir(exist_ok=True)
        Image.new("L", (6, 5), level).save(name)


def test_a_folder_runs_each_picture_in_order_and_says_each_note_once(lanewise):
    save_grey({"in/b.PNG": 0, "in/a.bmp": 255})
    Path("in/._a.png").write_text("left by macOS"), Path("in/notes.txt").write_text("no picture")
    runs = lanewise("run", copying_model(), "in", "--json")["runs"]
    assert [(Path(run["file"]).name, run["outputs"]["y"]["max"]) for run in runs] == [
        ("a.bmp", 1),
        ("b.PNG", 0),
    ]
    assert lanewise.notes.count("assuming") == 1


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("out/mask.png", ["mask-a.png", "mask-A-2.png", "mask-a-3-3.png", "mask-a-3.png"]),
        ("out", ["a.npz", "A-2.npz", "a-3-3.npz", "a-3.npz"]),
    ],
)
def test_each_file_has_its_own_results_though_names_repeat(lanewise, output, expected):
    levels = {"one/a.png": 10, "two/A.png": 20, "two/a.bmp": 30, "two/a-3.png": 40}
    save_grey(levels)
    lanewise("run", copying_model(), *levels, *PLAIN, "-o", output)
    assert len(list(Path("out").iterdir())) == len(levels)
    for name, level in zip(expected, levels.values(), strict=True):
        saved = np.load(f"out/{name}")["y"] * 255 if output == "out" else Image.open(f"out/{name}")
        np.testing.assert_allclose(np.asarray(saved), level, atol=0.01)


def test_the_other_inputs_stay_the_same_in_every_run(lanewise):
    save_grey({"in/a.png": 51, "in/b.png": 255})
    np.save("gain.npy", np.float32([10]))
    model = save_model(lambda x, gain: {"y": x * gain}, x=(1, 5, 6, 3), gain=(1,))
    for words in (["in", "gain.npy"], ["gain=gain.npy", "in/a.png", "in/b.png"], ["gain.npy", "x=in"]):
        runs = lanewise("run", model, *words, *PLAIN, "--json")["runs"]
        assert [run["outputs"]["y"]["max"] for run in runs] == pytest.approx([2, 10])
    assert "only one input" in lanewise("run", model, "in", "in", status=2)


def test_a_bad_file_is_named_and_the_rest_still_run(lanewise):
    save_grey({"in/b.png": 9})
    Path("in/a.png").write_text("damaged")
    assert "a.png" in lanewise("run", copying_model(), "in", "-o", "out", status=2)
    assert [path.name for path in Path("out").iterdir()] == ["b.npz"]


def test_an_empty_folder_and_results_over_an_input_are_refused(lanewise):
    Path("empty").mkdir()
    assert "has no pictures" in lanewise("run", copying_model(), "empty", status=2)
    save_grey({"in/a.png": 1, "in/mask-a.png": 2})
    assert "also read" in lanewise("run", "net.lw", "in", "-o", "in/mask.png", status=2)
    assert np.asarray(Image.open("in/mask-a.png")).max() == 2


def test_a_terminal_shows_a_progress_bar(lanewise, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    save_grey({"in/a.png": 1, "in/b.png": 2})
    lanewise("run", copying_model(), "in", *PLAIN)
    assert "0/2" not in lanewise.notes
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    lanewise("run", "net.lw", "in", *PLAIN)
    assert "0/2" in terminal.getvalue()


def test_letterbox_keeps_the_whole_picture_between_black_bars(lanewise):
    Image.new("L", (4, 10), 255).save("tall.png")
    lanewise("run", copying_model(), "tall.png", "--fit", "letterbox", *PLAIN, "-o", "y.npy")
    np.testing.assert_array_equal(np.load("y.npy")[0, ..., 0], [[0, 0, 1, 1, 0, 0]] * 5)


def test_a_size_that_the_model_cannot_take_suggests_a_shape_that_it_can(lanewise):
    def halve_and_double(x):
        halved = lw.ops.max_pool(x, kernel_shape=(2, 2), strides=(2, 2))
        return {"y": x + lw.ops.concat([lw.ops.concat([halved] * 2, axis=2)] * 2, axis=3)}

    model = save_model(halve_and_double, x=(1, 3, "height", "width"))
    Image.new("RGB", (71, 35)).save("odd.png")
    assert "--shape x=1,3,32,64" in lanewise("run", model, "odd.png", status=2)
    assert "float32[1,3,32,64]" in lanewise("run", model, "odd.png", "--shape", "x=1,3,32,64")


@pytest.mark.parametrize(
    ("outputs", "length", "options", "expected"),
    [
        (lambda x: {"y": -x}, 20, [], ["y"]),
        (lambda x: {"logits": -x, "y": x * 2}, 20, [], ["logits"]),
        (lambda x: {"a": lw.ops.softmax(x), "b": x * 2}, 20, [], ["a"]),
        (lambda x: {"embedding": -x}, 20, [], []),
        (lambda x: {"embedding": -x}, 20, ["--top", 3], ["embedding"]),
        (lambda x: {"y": -x}, "samples", [], []),
        (lambda x: {"landmarks": -x, "presence": x[:, :1]}, 20, [], []),
        (lambda x: {"a": lw.ops.softmax(x), "b": lw.ops.stack([x] * 4, axis=2)}, 20, ["--top", 3], []),
    ],
    ids=["alone", "logits", "probabilities", "embedding", "asked for", "sound", "landmarks", "detector"],
)
def test_only_the_scores_of_classes_print_as_classes(lanewise, outputs, length, options, expected):
    printed = lanewise("run", save_model(outputs, x=(1, length)), *options, "--json")["outputs"]
    assert [name for name, summary in printed.items() if "top" in summary] == expected
