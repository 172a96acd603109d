"""Real models are exported, and agree on ONNX Runtime by the rules that Lanewise itself is held to."""

from pathlib import Path

import numpy as np
import pytest
from benchmarks import inputs, wild_files
from benchmarks.corpus import _MAKERS
from case_checks import assert_agrees_with_case
from model_checks import ESPRESSO, assert_floats_agree, cosine, litert, onnx_runtime
from test_onnx_models import photos, top_class
from test_tflite_models import MEDIAPIPE, QUANTISED, error, samples
from tests.onnx.exported import checked_export, session_of

import lanewise as lw
import lanewise_onnx

# LiteRT's reference kernels take seconds on these, so they are compared on fewer samples.
LARGE = ("deeplabv3_mnv2_dm05_uint8", "mobilenet_v2_int8", "mobilenet_v2_uint8", "movenet_lightning_int8")
FLOAT_TFLITE = [*MEDIAPIPE, "face_landmark", "tiny_resnet8_f32"]
CLASSIFIERS = ["mobilenetv2", "resnet18", "resnet50", "mobilenetv2_qdq", "resnet50_qdq"]
OPEN_SIZES = {
    "minilm_l6": inputs.sentence(9),
    "piper": inputs.phonemes(5),
    "ppocr_det": {"x": inputs.page_of_text(96, 224)},
    "ppocr_rec": {"x": inputs.page_of_text(48, 136)},
    "silero_vad": inputs.audio_chunk(),
}
WITH_VARIABLES = {
    "micro_dtln_int8": "IntegerLSTM",
    "micro_keyword": "IntegerSVDF",
    "micro_lstm_f32": "LSTM",
    "micro_wake_word": "Slice.*ASSIGN_VARIABLE",
}


def test_no_model_of_the_corpus_is_left_out():
    here = {*FLOAT_TFLITE, *QUANTISED, *CLASSIFIERS, *OPEN_SIZES, *WITH_VARIABLES, "minilm_l6_dynq"}
    in_script = {Path(name).stem for name in wild_files.FILES}
    assert {Path(name).stem for name in _MAKERS if name.endswith((".onnx", ".tflite"))} <= here | in_script


@pytest.mark.parametrize("name", FLOAT_TFLITE)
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


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_classifier(corpus, name):
    path = corpus / f"{name}.onnx"
    graph = lw.load(path)
    feed = {graph.inputs[0].name: photos(corpus, name, 1)}
    (logits,), (expected,) = (session_of(it).run(None, feed) for it in (checked_export(graph), path))
    assert top_class(logits) == ESPRESSO
    if name.endswith("_qdq"):
        assert cosine(logits, expected) >= 0.99
    else:
        assert_floats_agree([logits], [expected])


def test_dynamic_quantisation_stays_as_close_to_float_as_the_original_is(corpus):
    feed, path = inputs.sentence(64), corpus / "minilm_l6_dynq.onnx"
    models = checked_export(lw.load(path)), path, corpus / "minilm_l6.onnx"
    exported, original, exact = (session_of(it).run(None, feed)[0] for it in models)
    assert np.linalg.norm(exported - exact) <= 1.2 * np.linalg.norm(original - exact)


@pytest.mark.parametrize("name", OPEN_SIZES)
def test_a_compiled_model_with_open_sizes(corpus, name):
    path, feed = corpus / f"{name}.onnx", OPEN_SIZES[name]
    assert_floats_agree(
        session_of(checked_export(lw.compile(path))).run(None, feed), onnx_runtime(path, feed)
    )


@pytest.mark.parametrize(("name", "operator"), WITH_VARIABLES.items())
def test_a_file_with_variables_is_refused(corpus, name, operator):
    with pytest.raises(lw.UnsupportedError, match=f"no variables, and {operator}"):
        lanewise_onnx.export(lw.load(corpus / f"{name}.tflite"))


def test_every_case(shared):
    left_out = "tflite-other-recurrent-layers", "tflite-variable-inside-subgraph"  # They have variables.
    files = [it for it in sorted(shared.glob("*cases/*/model.*")) if it.parent.name not in left_out]
    assert files
    for file in files:
        case, expected = file.parent.name, np.load(file.parent / "expected.npz")
        graph, feed = lw.load(file), dict(np.load(file.parent / "inputs.npz"))
        overridden = feed.keys() - {it.name for it in graph.inputs}
        content = checked_export(lw.load(file, inputs=overridden) if overridden else graph)
        # ONNX Runtime's own QLinearConv is what saturates in that case.
        runtime = lanewise_onnx.InferenceSession(content) if "saturation" in case else session_of(content)
        for actual, wanted in zip(runtime.run(list(expected), feed), expected.values(), strict=True):
            assert_agrees_with_case(actual, wanted, case)
