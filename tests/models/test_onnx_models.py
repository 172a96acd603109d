"""Real ONNX models agree with ONNX Runtime."""

import numpy as np
import pytest
from benchmarks import inputs
from model_checks import ESPRESSO, assert_floats_agree, cosine, heavy_nodes_on_ref, onnx_runtime

import lanewise as lw

BACKENDS = ["neon", "ref", "cl"]


def photos(corpus, name, count):
    scaling = {"mean": 0.5, "std": 0.5} if "mobilenet" in name else {}
    files = ["coffee.png", "chelsea.png", "rocket.jpg"][:count]
    return np.concatenate([inputs.photo_tensor(corpus / file, **scaling) for file in files])


def top_class(logits):
    return logits[0, -1000:].argmax()


def agree(path, backends, *feeds):
    model = lw.compile(path, backends=backends)
    for feed in feeds:
        named = feed if isinstance(feed, dict) else {model.inputs[0].name: feed}
        assert_floats_agree(model.run(named).values(), onnx_runtime(path, named))
    return model


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", ["resnet18", "resnet50", "mobilenetv2"])
def test_a_classifier_at_two_batch_sizes(corpus, name, backend):
    model = agree(corpus / f"{name}.onnx", [backend], photos(corpus, name, 1), photos(corpus, name, 3))
    assert top_class(model(photos(corpus, name, 1))) == ESPRESSO


@pytest.mark.parametrize("backend", ["neon", "cl"])
def test_half_precision_keeps_the_top_class(corpus, backend):
    x, path = photos(corpus, "resnet18", 1), corpus / "resnet18.onnx"
    halved = lw.compile(path, backends=[backend], precision="float16")(x)
    assert top_class(halved) == ESPRESSO
    assert cosine(halved, lw.compile(path)(x)) > 0.999


@pytest.mark.parametrize("backend", BACKENDS)
def test_minilm_at_three_lengths(corpus, backend):
    padded = inputs.sentence(40)
    padded["attention_mask"][:, 25:] = 0
    agree(corpus / "minilm_l6.onnx", [backend], inputs.sentence(5), padded, inputs.sentence(128))


@pytest.mark.parametrize("backend", BACKENDS)
def test_text_detection(corpus, backend):
    agree(corpus / "ppocr_det.onnx", [backend], inputs.page_of_text(160, 320), inputs.page_of_text(96, 224))


@pytest.mark.parametrize("backends", [["neon", "ref"], ["ref"]], ids=",".join)
@pytest.mark.parametrize(
    ("name", "feeds"),
    [
        ("ppocr_rec", [inputs.page_of_text(48, 320), inputs.page_of_text(48, 136)]),
        ("silero_vad", [inputs.audio_chunk()]),
        ("piper", [inputs.phonemes(12), inputs.phonemes(5)]),
    ],
)
def test_sequence_models(corpus, name, feeds, backends):
    model = agree(corpus / f"{name}.onnx", backends, *feeds)
    assert backends == ["ref"] or heavy_nodes_on_ref(model) == []


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", ["resnet50", "mobilenetv2"])
def test_a_quantised_classifier(corpus, name, backend):
    x, path = photos(corpus, name, 1), corpus / f"{name}_qdq.onnx"
    model = lw.compile(path, backends=[backend])
    logits = model(x)
    assert top_class(logits) == ESPRESSO
    assert cosine(logits, exact_onnx_runtime(path, {model.inputs[0].name: x})) >= 0.99


def exact_onnx_runtime(path, feed):
    """Without this setting its 8-bit products saturate on x86 without VNNI."""
    return onnx_runtime(path, feed, {"session.x64quantprecision": "1"})[0]


@pytest.mark.parametrize("backend", ["neon", "ref"])
def test_dynamic_quantisation_is_as_close_to_float_as_onnx_runtime_is(corpus, backend):
    feed, path = inputs.sentence(64), corpus / "minilm_l6_dynq.onnx"
    (exact,), (theirs,) = onnx_runtime(corpus / "minilm_l6.onnx", feed), onnx_runtime(path, feed)
    ours = lw.compile(path, backends=[backend])(**feed)
    assert np.linalg.norm(ours - exact) <= 1.2 * np.linalg.norm(theirs - exact)
