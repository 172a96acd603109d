"""ONNX's own node tests. Each passes, or is listed here with its reason."""

import re
import warnings

import numpy as np
import onnx
import pytest
from onnx.backend.test.loader import load_model_tests
from onnx.backend.test.runner import Runner
from onnx.reference import ReferenceEvaluator

import lanewise as lw
from lanewise_onnx import backend

pytestmark = pytest.mark.filterwarnings("ignore::lanewise.FallbackWarning", "ignore::RuntimeWarning")

# These must raise UnsupportedError.
REFUSED = {
    "strings": "string|strnormalizer|regex_full_match|tfidfvectorizer",
    "sequences that depend on data": "if_seq|if_opt|loop16_seq|insert_at_front|split_to_sequence_1",
    "image decoding": "image_decoder",
    "ai.onnx.ml": "ai_onnx_ml",
    "training": "adagrad|adam|momentum",
    "GGUF's block formats": "dequantizepacked",
    "the batched Scan of opset 8": "scan_sum$",
    "the standard is ambiguous": "averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True",
}
# This appends items of different shapes in a loop, which is an error when it runs.
RAGGED = "test_loop13_seq"
RANDOM = "bernoulli"
# The expected values were rounded to float16 at each step inside Softmax, which we compute in float32.
ROUNDED_LESS_OFTEN = r"attention_\w+_fp16_expanded"
# Their expected values are LogSoftmax's own, which its function body is too inexact to give.
FAULTS_OF_THE_REFERENCE = {
    f"test_logsoftmax_small_log_probability_{dtype}_axis_{axis}_expanded{version}"
    for dtype in ("float32", "float64")
    for axis in (0, 1, -1)
    for version in ("", "_ver18")
}

# Their expected values come from a float32 FFT, and have 1.9e-7 where the answer is 0.
NOISY_ZEROS = {"test_dft_inverse", "test_dft_inverse_opset19"}


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings(action="ignore"):
        return load_model_tests(kind="node")


def arrays(values):
    return [onnx.numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else x for x in values]


def agrees(case, run, slack=1):
    try:
        for inputs, expected in case.data_sets:
            Runner.assert_similar_outputs(arrays(expected), run(arrays(inputs)), case.rtol * slack, case.atol)
    except AssertionError:
        return False
    return True


def on_onnx_reference(case):
    names, evaluator = [info.name for info in case.model.graph.input], ReferenceEvaluator(case.model)
    return lambda inputs: evaluator.run(None, dict(zip(names, inputs, strict=True)))


def is_exact_inverse_dft(case, run):
    ((inputs, _),) = case.data_sets
    x, (y,) = arrays(inputs)[0].astype(np.float64), run(arrays(inputs))
    exact = np.fft.ifft(x[..., 0] + 1j * x[..., 1], axis=1)
    return np.allclose(y, np.stack([exact.real, exact.imag], -1), case.rtol, case.atol)


def outcome(case, backends):
    try:
        run = backend.prepare(case.model, backends=backends).run
    except lw.UnsupportedError as error:
        reasons = [reason for reason, pattern in REFUSED.items() if re.search(pattern, case.name)]
        return reasons[0] if reasons else f"FAULT: {error}"
    if case.name == RAGGED:
        with pytest.raises(lw.InputError, match="their shapes differ"):
            agrees(case, run)
        return "sequences that depend on data"
    if agrees(case, run):
        return "passed"
    if re.search(RANDOM, case.name):
        return "random"
    if re.search(ROUNDED_LESS_OFTEN, case.name) and agrees(case, run, slack=2):
        return "within two float16 steps"
    if case.name in NOISY_ZEROS and is_exact_inverse_dft(case, run):
        return "nearer the exact answer than the expected one is"
    is_excused = case.name in FAULTS_OF_THE_REFERENCE and not agrees(case, on_onnx_reference(case))
    return "onnx.reference fails too" if is_excused else "FAULT: wrong answer"


@pytest.mark.parametrize("backends", [["ref"], ["neon", "ref"]], ids=",".join)
def test_node_tests_pass_or_are_refused(cases, backends):
    outcomes = {case.name: outcome(case, backends) for case in cases}
    counts = dict(zip(*np.unique(list(outcomes.values()), return_counts=True), strict=True))
    print("\n".join(f"{count:5} {reason}" for reason, count in counts.items()))
    assert {name: reason for name, reason in outcomes.items() if reason.startswith("FAULT")} == {}
    assert counts["passed"] >= 0.96 * len(cases)
