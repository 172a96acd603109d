"""Real TFLite models agree with LiteRT."""

import numpy as np
import pytest
from benchmarks.corpus import PHOTOS
from benchmarks.inputs import photo_pixels
from model_checks import assert_floats_agree, heavy_nodes_on_ref, litert

import lanewise as lw
import lanewise_tflite

MEDIAPIPE = ["face_detection", "face_detection_sparse", "hand_landmark", "selfie_segmentation"]
QUANTISED = [
    "deeplabv3_mnv2_dm05_uint8", "micro_speech_int8", "mobilenet_v1_025_128_uint8", "mobilenet_v2_int8",
    "mobilenet_v2_uint8", "movenet_lightning_int8", "tiny_ad_int8", "tiny_kws_hybrid", "tiny_kws_int8",
    "tiny_resnet8_int8", "tiny_vww_int8",
]  # fmt: skip


def samples(corpus, info, count):
    """Crops of the photos, or noise for audio."""
    random, shape = np.random.default_rng(0), [size if isinstance(size, int) else 1 for size in info.shape]
    for index in range(count):
        if len(shape) == 4 and shape[3] == 3:
            yield photo_pixels(corpus / PHOTOS[index % 4], shape[1], info.dtype, random.uniform(0.5, 1))
        else:
            yield (random.standard_normal(shape) * (1 if info.dtype.kind == "f" else 30)).astype(info.dtype)


@pytest.mark.parametrize("backend", ["neon", "ref", "cl"])
@pytest.mark.parametrize("name", [*MEDIAPIPE, "tiny_resnet8_f32"])
def test_a_float_model(corpus, name, backend):
    path = corpus / f"{name}.tflite"
    model = lw.compile(path, backends=[backend])
    x = list(samples(corpus, model.inputs[0], 3))[-1]
    assert_floats_agree(model.run({model.inputs[0].name: x}).values(), litert(path)(x))
    if backend == "neon" and "sparse" not in name:  # There, DEPTH_TO_SPACE is one.
        assert "Transpose" not in [node.op for node in model.explain().nodes]


@pytest.mark.parametrize("backends", [None, ["ref"]])
def test_an_lstm_keeps_its_state_between_invocations(corpus, backends):
    path = corpus / "micro_lstm_f32.tflite"
    ours, theirs = lanewise_tflite.Interpreter(str(path), backends=backends), litert(path)
    ours.allocate_tensors()
    for x in samples(corpus, lw.load(path).inputs[0], 3):
        ours.set_tensor(ours.get_input_details()[0]["index"], x)
        ours.invoke()
        assert_floats_agree([ours.get_tensor(ours.get_output_details()[0]["index"])], theirs(x))


def error(results, exact):
    """The mean absolute error, or for label maps the share of pixels that differ."""
    results, exact = (np.array([outputs[0] for outputs in each]) for each in (results, exact))
    return np.mean(results != exact if exact.dtype.itemsize == 8 else np.abs(results - exact.astype(float)))


@pytest.mark.parametrize("name", QUANTISED)
def test_a_quantised_model_is_as_close_to_the_reference_kernels_as_xnnpack_is(corpus, name):
    path = corpus / f"{name}.tflite"
    model = lw.compile(path)
    xs = list(samples(corpus, model.inputs[0], 16))
    exact, xnnpack = (list(map(litert(path, reference), xs)) for reference in (True, False))
    allowed = 1.6 * error(xnnpack, exact) or 0.5

    for each in model, lw.compile(path, backends=["ref"]):
        assert error([[each(x)] for x in xs], exact) <= allowed
    assert heavy_nodes_on_ref(model) == []


@pytest.mark.opencl
@pytest.mark.rusticl
@pytest.mark.parametrize("name", ["tiny_vww_int8", "mobilenet_v1_025_128_uint8", "tiny_resnet8_int8"])
def test_opencl_gives_a_quantised_models_answers(corpus, name):
    model = lw.compile(corpus / f"{name}.tflite", backends=["cl", "ref"])
    (x,) = samples(corpus, model.inputs[0], 1)
    expected = lw.compile(corpus / f"{name}.tflite", backends=["ref"])(x)
    np.testing.assert_allclose(model(x).astype(int), expected, atol=1)
    assert heavy_nodes_on_ref(model) == []
