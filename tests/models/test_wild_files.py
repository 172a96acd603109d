"""The quantised wild files meet the benchmark's rule, with no work left to `ref`."""

import pytest
from benchmarks.agreement import disagreement

pytestmark = pytest.mark.filterwarnings("error::lanewise.FallbackWarning")


@pytest.mark.parametrize("name", ["micro_conv_16x8", "micro_dtln_int8", "micro_keyword"])
def test_a_file_of_tflite_micro(corpus, name):
    assert disagreement(corpus / f"{name}.tflite") <= 1


def test_a_quantised_unet(shared, corpus):
    assert disagreement(shared / "models" / "wild" / "keras_unet_int8.tflite") <= 1
