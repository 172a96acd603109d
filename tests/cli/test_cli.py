"""The command line, as a user meets it."""

import json
import re
import subprocess
import sys

import numpy as np
import onnx
import pytest
from PIL import Image

import lanewise as lw

IMAGENET = ["--mean", "0.485,0.456,0.406", "--std", "0.229,0.224,0.225"]
AWKWARD_NAME = 'a"b\\ <c>\x1b[2J\n}'


def write_model(signature, body="y = Relu(x)", name=None):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 21]> net {signature} {{ {body} }}')
    model.graph.node[0].name = name or ""
    onnx.save(model, "net.onnx")
    return "net.onnx"


@pytest.mark.parametrize(
    ("model", "options"), [("resnet18.onnx", IMAGENET), ("mobilenet_v2_uint8.tflite", [])]
)
def test_run_names_what_is_in_a_photo(lanewise, corpus, model, options):
    labels = ["--labels", corpus / "imagenet_labels.txt", "--top", 1]
    assert "espresso" in lanewise("run", corpus / model, corpus / "coffee.png", *labels, *options)


def test_a_run_without_pictures_does_not_import_pillow(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", np.ones(2, np.float32))
    words = ["run", write_model("(float[2] x) => (float[2] y)"), "x.npy", "-o", "y.npz"]
    script = f"import sys, lanewise_cli; sys.exit(lanewise_cli.main({words}) or 'PIL' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def save_rotated(pixels, path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(pixels)).save(path, "JPEG", exif=exif, quality=100)


@pytest.mark.parametrize("shape", ["1, 3, 16, 32", "1, 16, 32, 3"])
@pytest.mark.parametrize(
    "save",
    [
        save_rotated,
        *(
            lambda pixels, path, mode=mode: Image.fromarray(pixels).convert(mode).save(path)
            for mode in ("L", "LA", "P", "RGBA")
        ),
        lambda pixels, path: Image.fromarray(pixels.astype(np.uint16) * 257).save(path),
    ],
    ids=["exif", "grey", "grey with alpha", "palette", "alpha", "16 bits"],
)
def test_every_kind_of_picture_gives_the_same_input(lanewise, shape, save):
    pixels = np.repeat(np.repeat(np.uint8([[0, 51], [204, 255]]), 8, 0), 16, 1)
    save(pixels, "PICTURE.PNG")
    lanewise(
        "run",
        write_model(f"(float[{shape}] x) => (float[{shape}] y)"),
        "PICTURE.PNG",
        "--mean=0",
        "--std=1",
        "-o",
        "out.npz",
    )
    y = np.load("out.npz")["y"][0]
    np.testing.assert_allclose(y if y.shape[0] == 3 else np.moveaxis(y, 2, 0), [pixels / 255] * 3, atol=0.01)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_labels_are_read_as_editors_save_them(lanewise, tmp_path, encoding, newline):
    (tmp_path / "labels.txt").write_text("café\ntea\nmilk\n", encoding, newline=newline)
    np.save("x.npy", np.float32([[5, 1, 2]]))
    printed = lanewise(
        "run",
        write_model("(float[1, 3] x) => (float[1, 3] y)"),
        "x.npy",
        "--labels",
        "labels.txt",
        "--top",
        1,
    )
    assert re.search(r"\scafé\s", printed) and "tea" not in printed


def test_inputs_are_picked_by_name(lanewise):
    np.save("one.npy", np.float32([1])), np.save("five.npy", np.float32([5]))
    model = write_model("(float[1] a, float[1] b) => (float[1] y)", "y = Sub(a, b)")
    lanewise("run", model, "b=one.npy", "a=five.npy", "-o", "out.npz")
    assert np.load("out.npz")["y"] == [4]


def test_backends_lists_them_all(lanewise):
    printed = lanewise("backends")
    assert all(
        re.search(rf"^{it.id} +{'yes' if it.available else 'no'}", printed, re.M) for it in lw.backends()
    )


def test_a_name_stays_text_everywhere(lanewise):
    model = write_model("(float[4] x) => (float[4] y)", name=AWKWARD_NAME)
    assert lanewise("explain", model, "--json")["nodes"][0]["name"] == AWKWARD_NAME
    for command in (
        ["explain"],
        ["explain", "--dot"],
        ["explain", "--passes"],
        ["bench", "--profile", "--runs", 2],
    ):
        assert "\x1b" not in lanewise(*command, model)
    unquoted = re.sub(r'"(\\.|[^"\\])*"', "", lanewise("explain", model, "--dot"))
    assert unquoted.count("{") == unquoted.count("}") and "<c>" not in unquoted


def test_explain_shows_the_rules_of_neon_only_when_asked(lanewise):
    text = "a = MatMul(x, x) b = Relu(a) c = MatMul(a, b) y = Relu(c)"
    model = write_model("(float[4, 4] x) => (float[4, 4] y)", text, name=AWKWARD_NAME)
    assert {"passes", "rules"}.isdisjoint(lanewise("explain", model, "--json"))
    assert "fuse_epilogue" not in lanewise("explain", model)
    report = lanewise("explain", model, "--passes", "--json")
    assert report["passes"]["backend/neon/epilogues"] == "changed"
    (declined,) = [it for it in report["rules"] if it["declined"]]
    assert (declined["op"], declined["declined"]) == ("Relu", "the result of MatMul is also read elsewhere")
    assert re.search(f"fuse_epilogue .* Relu +{declined['declined']}", lanewise("explain", model, "--passes"))
    assert "not allowed with" in lanewise("explain", model, "--passes", "--dot", status=2)


def test_explain_counts_the_operators_that_neon_fuses_too(lanewise):
    model = write_model("(float[4, 4] x) => (float[4, 4] y)", "a = MatMul(x, x) y = Relu(a)")
    assert re.search("neon +1 +1 MatMul, 1 Relu", lanewise("explain", model, "--backends", "neon"))


def test_bench_times_kernels_and_writes_a_trace(lanewise, tmp_path):
    model = write_model("(float[n, n] x) => (float[n, n] y)", "y = MatMul(x, x)", name="square")
    options = ["--shape", "64,64", "--runs", 3]
    assert "GFLOP/s" in lanewise("bench", model, *options, "--profile", "--trace", "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert any("square" in event["name"] and event["dur"] > 0 for event in events if event["ph"] == "X")
    lanewise("bench", model, *options, "--max-ms", 1e-9, status=1)


def test_check_says_when_neon_has_handed_its_nodes_over(lanewise, monkeypatch):
    monkeypatch.setattr("lanewise_neon._registry.create_kernel", lambda node, device: "too large")
    model = write_model("(float[4] x) => (float[4] y)")
    assert "neon refused some shapes, so others ran in its place: too large" in lanewise("check", model)
    assert lanewise("check", model, "--json")["refusals"] == {"neon": "too large"}


def test_check_passes_a_model_that_is_right(lanewise, corpus):
    assert lanewise("check", corpus / "tiny_vww_int8.tflite", "--json")["first"] is None


def test_compile_writes_a_model_that_runs(lanewise):
    lanewise("compile", write_model("(float[2] x) => (float[2] y)"), "-o", "net.lw")
    assert lw.compile("net.lw")([-1, 2]).tolist() == [0, 2]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "missing.onnx"], "missing.onnx"),
        (["run", "net.onnx", "missing.png"], "missing.png"),
        (["run", "net.onnx", "net.onnx"], "net.onnx"),
        (["run", "net.onnx", "long.npy"], "must have shape"),
        (["run", "net.onnx", "--backends", "tpu"], "unknown backend 'tpu'"),
        (["bench", "net.onnx", "--shape", "two"], "two"),
        (["compile", "net.onnx", "-o", "no/folder.lw"], "folder.lw"),
    ],
)
def test_a_mistake_is_one_message_and_status_two(lanewise, arguments, cause):
    write_model("(float[2] x) => (float[2] y)")
    np.save("long.npy", np.zeros(3, np.float32))
    message = lanewise(*arguments, status=2)
    assert cause in message and "Traceback" not in message
