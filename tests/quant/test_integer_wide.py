"""Conversions of quantised integers of 16 and 32 bits."""

import itertools

import numpy as np
import pytest
from quant_harness import Case, bytes_type

from lanewise.plugin import Quantized, operators

pytestmark = pytest.mark.emulated

WIDE = Quantized.of("int16", 1e-4), Quantized.of("uint16", 3e-5, 30000), Quantized.of("int32", 1e-9, -7)


@pytest.mark.parametrize("element", WIDE, ids=str)
def test_to_and_from_floats(isa, element):
    case = Case()
    awkward = [np.nan, np.inf, -np.inf, 1e30, *(element.scale * np.float32([0.5, 1.5, -2.5]))]
    x = case.input((300,), "float32", [*awkward, *2 * case.data(293, "float32")])
    quantized = case.add(operators.Quantize(), x, element=element)
    real = case.add(operators.Dequantize(), case.input((261,), element))
    case.check(quantized, real, kernels=["convert_i16"] * 2)


def test_between_types(isa):
    case, types = Case(), (*WIDE, bytes_type("int8"), bytes_type("uint8"))
    pairs = itertools.permutations(types, 2)
    case.check(*(case.add(operators.Quantize(), case.input((67,), a), element=b) for a, b in pairs))


@pytest.mark.parametrize("element", WIDE[:2], ids=str)
def test_clamps(element):
    case = Case()
    x = case.input((3, 67), element)
    relu = case.add(operators.Relu(), x, element=element)
    case.check(relu, case.clip(x, -0.31234, 6), case.clip(x, 0.5, 0.1), kernels=["convert_i16"] * 3)
