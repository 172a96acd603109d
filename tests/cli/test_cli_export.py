"""`lanewise compile -o FILE.onnx`"""

import errno
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

import lanewise as lw

X = np.array([[-1, 2]], np.float32)


@pytest.fixture(autouse=True)
def net(lanewise):
    text = "net (float[n, 2] x) => (float[n, 2] y) { inner = Neg(x) y = Relu(inner) }"
    onnx.save(onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 21]> {text}'), "net.onnx")


def session(path):
    onnx.checker.check_model(Path(path).read_bytes(), full_check=True)
    return onnxruntime.InferenceSession(Path(path).read_bytes())


def test_a_tflite_file_is_converted_without_onnx_runtime(corpus):
    source = corpus / "tiny_kws_int8.tflite"
    code = "import sys; sys.modules['onnxruntime'] = None; from lanewise_cli import main; sys.exit(main())"
    subprocess.run([sys.executable, "-c", code, "compile", source, "-o", "out.ONNX"], check=True)
    model = lw.compile(source)
    feed = {model.inputs[0].name: np.ones((1, 49, 10, 1), np.int8)}
    np.testing.assert_array_equal(lw.compile("out.ONNX")(**feed), model(**feed))
    assert [it.name for it in session("out.ONNX").get_outputs()] == [model.outputs[0].name]


def test_shapes_outputs_and_the_opset_reach_the_file(lanewise):
    lanewise("compile", "net.onnx", "-o", "out.onnx", "--shape", "1,2", "--outputs", "inner", "--opset", 20)
    exported = session("out.onnx")
    assert exported.get_inputs()[0].shape == [1, 2]
    assert exported.run(["inner"], {"x": X})[0].tolist() == [[1, -2]]
    assert onnx.load("out.onnx").opset_import[0].version == 20


def test_a_saved_model_is_converted(lanewise):
    lanewise("compile", "net.onnx", "-o", "net.lw")
    report = lanewise("compile", "net.lw", "-o", "out.onnx", "--json")
    assert report == {"path": "out.onnx", "bytes": os.path.getsize("out.onnx")}
    assert session("out.onnx").get_inputs()[0].shape == ["n", 2]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["-o", "net.onnx"], "also read by this command"),
        (["-o", "out.onnx", "--threads", 2, "--no-packed"], "leave out --threads, --no-packed"),
        (["-o", "out.onnx", "--precision", "float16"], "leave out --precision"),
        (["-o", "out.onnx", "--memory", "shared"], "leave out --memory"),
        (["-o", "out.onnx", "--opset", 13], "from 18"),
        (["-o", "out.lw", "--opset", 21], "does not end in .onnx"),
        (["-o", "no/folder.onnx"], "folder.onnx"),
    ],
)
def test_a_refusal_changes_no_file(lanewise, words, cause):
    Path("out.onnx").write_text("precious")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in lanewise("compile", "net.onnx", *words, status=2)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_pipe_that_nothing_reads_is_refused(lanewise):
    os.mkfifo("out.onnx")
    assert "nothing is reading" in lanewise("compile", "net.onnx", "-o", "out.onnx", status=2)


def test_a_full_disk_leaves_the_old_file(lanewise, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left")

    monkeypatch.setattr(os, "fsync", fail)
    Path("out.onnx").write_text("precious")
    assert "No space left" in lanewise("compile", "net.onnx", "-o", "out.onnx", status=2)
    assert sorted(os.listdir()) == ["net.onnx", "out.onnx"] and Path("out.onnx").read_text() == "precious"
