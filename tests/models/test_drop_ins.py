"""Scripts and packages that were written for ONNX Runtime and LiteRT."""

import json
import subprocess
import sys
import zipfile

import numpy as np
import onnxruntime
import pytest
from ai_edge_litert import interpreter as litert
from benchmarks.inputs import photo_pixels
from PIL import Image, ImageDraw, ImageFont

import lanewise_onnx
import lanewise_tflite

READ_TEXT = """
import importlib, json, sys
sys.modules["onnxruntime"] = importlib.import_module(sys.argv[1])
from rapidocr_onnxruntime import RapidOCR
print(json.dumps(RapidOCR()("page.png")[0], default=float))
"""


def test_rapidocr_reads_the_same_text(corpus, tmp_path):
    zipfile.ZipFile(corpus / "rapidocr.zip").extractall(tmp_path)
    page = Image.new("RGB", (640, 480), "white")
    ImageDraw.Draw(page).text(
        (20, 40), "Lanewise\nreads 42 lines", "black", ImageFont.load_default(48), spacing=60
    )
    page.save(tmp_path / "page.png")

    ours, theirs = (
        json.loads(subprocess.check_output([sys.executable, "-c", READ_TEXT, runtime], cwd=tmp_path))
        for runtime in ("lanewise_onnx", "onnxruntime")
    )

    assert ours[0][1] == "Lanewise"
    for (box, text, score), expected in zip(ours, theirs, strict=True):
        assert [box, text, score] == [*expected[:2], pytest.approx(expected[2], abs=1e-3)]


def speech_probabilities(runtime, path, rate):
    options = runtime.SessionOptions()
    options.inter_op_num_threads = options.intra_op_num_threads = 1
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_ALL
    session = runtime.InferenceSession(path, sess_options=options, providers=[("CPUExecutionProvider", {})])
    time, chunk = np.arange(rate, dtype=np.float32) / rate, rate * 32 // 1000
    voice = sum(np.sin(2 * np.pi * 130 * harmonic * time) / harmonic for harmonic in range(1, 20))
    audio, state = 0.2 * voice * np.sin(9 * time) ** 2, np.zeros((2, 1, 128), np.float32)
    for start in range(0, rate - 2 * chunk, chunk):
        feed = {"input": audio[None, start : start + chunk * 9 // 8], "state": state, "sr": np.array(rate)}
        probability, state = session.run(None, feed)
        yield probability.item()


@pytest.mark.parametrize("rate", [16000, 8000])
def test_a_stream_of_audio_gives_the_same_probabilities(corpus, rate):
    path = str(corpus / "silero_vad.onnx")
    ours, theirs = (
        list(speech_probabilities(runtime, path, rate)) for runtime in (lanewise_onnx, onnxruntime)
    )
    assert ours == pytest.approx(theirs, abs=1e-3)


def test_a_session_describes_itself_as_onnx_runtimes_does(corpus):
    def facts(runtime):
        session = runtime.InferenceSession((corpus / "minilm_l6.onnx").read_bytes())
        meta, arguments = session.get_modelmeta(), [*session.get_inputs(), *session.get_outputs()]
        described = [(it.name, it.shape, it.type) for it in arguments]
        return described, meta.producer_name, meta.graph_name, meta.custom_metadata_map, runtime.get_device()

    assert facts(lanewise_onnx) == facts(onnxruntime)


def classify(module, path, x):
    interpreter = module.Interpreter(model_content=path.read_bytes(), num_threads=1)
    (given,), (wanted,) = interpreter.get_input_details(), interpreter.get_output_details()
    interpreter.resize_tensor_input(given["index"], x.shape)
    interpreter.allocate_tensors()
    interpreter.tensor(given["index"])()[...] = x
    interpreter.invoke()
    return interpreter.get_tensor(wanted["index"]), given, wanted


def test_an_interpreter_behaves_as_literts_does(corpus):
    x = np.concatenate(
        [photo_pixels(corpus / name, 32, np.float32) * 255 for name in ("chelsea.png", "rocket.jpg")]
    )
    ours, theirs = (
        classify(module, corpus / "tiny_resnet8_f32.tflite", x) for module in (lanewise_tflite, litert)
    )
    np.testing.assert_allclose(ours[0], theirs[0], atol=1e-4)
    np.testing.assert_equal(ours[1:], theirs[1:])


def test_tensor_indices_and_quantisation_are_the_files_own(corpus):
    path = str(corpus / "tiny_vww_int8.tflite")
    np.testing.assert_equal(*(it.Interpreter(path).get_tensor_details() for it in (lanewise_tflite, litert)))


def test_a_delegate_is_accepted_with_a_warning(corpus):
    with pytest.warns(UserWarning, match="delegate"):
        delegates = [lanewise_tflite.load_delegate("libarmnnDelegate.so", {"backends": "CpuAcc"})]
        delegates.append(lanewise_tflite.load_delegate("libedgetpu.so.1"))  # It raises only after `install`.
        interpreter = lanewise_tflite.Interpreter(
            str(corpus / "tiny_ad_int8.tflite"), experimental_delegates=delegates
        )
    assert interpreter.get_input_details()[0]["shape"].tolist() == [1, 640]


def test_an_output_may_be_resized_with_the_input(corpus):
    def outcome(module):
        interpreter = module.Interpreter(str(corpus / "tiny_resnet8_f32.tflite"))
        (given,), (wanted,) = interpreter.get_input_details(), interpreter.get_output_details()
        interpreter.resize_tensor_input(given["index"], [3, 32, 32, 3])
        interpreter.resize_tensor_input(wanted["index"], [5, 10])
        operators = [(it["op_name"], it["inputs"], it["outputs"]) for it in interpreter._get_ops_details()]
        interpreter.allocate_tensors()
        return interpreter.get_output_details()[0]["shape"], operators

    np.testing.assert_equal(outcome(lanewise_tflite), outcome(litert))
