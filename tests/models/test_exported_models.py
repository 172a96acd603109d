"""Real models are exported, and agree on ONNX Runtime by the rules that Lanewise itself is held to."""

import numpy as np
import pytest
from benchmarks import inputs
from case_checks import assert_agrees_with_case
from model_checks import assert_floats_agree, litert, onnx_runtime
from test_tflite_models import MEDIAPIPE, QUANTISED, error, samples
from tests.onnx.exported import checked_export, session_of

import lanewise as lw
import lanewise_onnx

# LiteRT's reference kernels take seconds on these, so they are compared on fewer samples.
LARGE = ("deeplabv3_mnv2_dm05_uint8", "mobilenet_v2_int8", "mobilenet_v2_uint8", "movenet_lightning_int8")


@pytest.mark.parametrize("name", [*MEDIAPIPE, "tiny_resnet8_f32"])
def test_a_float_tflite_file(corpus, name):
    path = corpus / f"{name}.tflite"
    graph = lw.load(path)
    x = list(samples(corpus, graph.inputs[0], 3))[-1]
    assert_floats_agree(
        session_of(checked_export(graph)).run(None, {graph.inputs[0].name: x}), litert(path)(x)
    )


@pytest.mark.parametrize("name", QUANTISED)
def test_a_quantised_tflite_file(corpus, name):
    path = corpus / f"{name}.tflite"
    graph = lw.load(path)
    session, xs = (
        session_of(checked_export(graph)),
        list(samples(corpus, graph.inputs[0], 2 if name in LARGE else 16)),
    )
    exact, xnnpack = (list(map(litert(path, reference), xs)) for reference in (True, False))
    results = [session.run(None, {graph.inputs[0].name: x}) for x in xs]
    assert error(results, exact) <= (1.6 * error(xnnpack, exact) or 0.5)


@pytest.mark.parametrize(
    ("name", "feed"),
    [
        ("minilm_l6", inputs.sentence(9)),
        ("ppocr_rec", {"x": inputs.page_of_text(48, 136)}),
        ("silero_vad", inputs.audio_chunk()),
    ],
)
def test_a_compiled_model_with_open_sizes(corpus, name, feed):
    path = corpus / f"{name}.onnx"
    assert_floats_agree(
        session_of(checked_export(lw.compile(path))).run(None, feed), onnx_runtime(path, feed)
    )


@pytest.mark.parametrize(("name", "operator"), [("micro_lstm_f32", "LSTM"), ("micro_keyword", "IntegerSVDF")])
def test_a_file_with_variables_is_refused(corpus, name, operator):
    with pytest.raises(lw.UnsupportedError, match=f"no variables, and {operator}"):
        lanewise_onnx.export(lw.load(corpus / f"{name}.tflite"))


def test_every_case(shared):
    # Two have variables, and a `Graph` does not let a feed override an initialiser.
    left_out = (
        "tflite-other-recurrent-layers",
        "tflite-variable-inside-subgraph",
        "initializer-overridden-by-feed",
    )
    files = [it for it in sorted(shared.glob("*cases/*/model.*")) if it.parent.name not in left_out]
    assert files
    for file in files:
        case, expected = file.parent.name, np.load(file.parent / "expected.npz")
        content, feed = checked_export(lw.load(file)), dict(np.load(file.parent / "inputs.npz"))
        # ONNX Runtime's own QLinearConv is what saturates in that case.
        runtime = lanewise_onnx.InferenceSession(content) if "saturation" in case else session_of(content)
        for actual, wanted in zip(runtime.run(list(expected), feed), expected.values(), strict=True):
            assert_agrees_with_case(actual, wanted, case)
