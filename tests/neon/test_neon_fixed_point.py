"""TFLite's fixed-point layers give the reference's integers, even where their sums wrap or saturate."""

import pytest
from neon_oracle import check, whole

from lanewise.plugin import operators

pytestmark = pytest.mark.emulated


@pytest.mark.parametrize(("gates", "units"), [(4, 1), (3, 37), (4, 130)])
def test_integer_lstm(base_isa, gates, units):
    ratios = {"input_ratios": (0.01, 1.7, 0.3, 0.6)[:gates], "state_ratios": (0.2, 0.03, 1.1, 0.5)[:gates]}
    op = operators.IntegerLSTM(**ratios, output_ratio=2e-7, state_zero_point=-128, output_zero_point=3)
    sums, bias = (
        whole(*shape, gates * units, dtype="int32", low=-30000, high=30000) for shape in [(3, 2), ()]
    )
    r, h = (whole(rows, units, dtype="int8", low=-128, high=128) for rows in (gates * units, 2))
    c, *tables = (
        whole(*shape, dtype="int16", low=-32768, high=32768) for shape in [(2, units), *[(2**16,)] * 3]
    )
    check(op, sums, r, bias, h, c, *tables)


@pytest.mark.parametrize(("rank", "memory"), [(1, 1), (1, 8), (3, 37)])
def test_integer_svdf(base_isa, rank, memory):
    op = operators.IntegerSVDF(state_ratio=0.3, output_ratio=9e-8, output_zero_point=-9, rank=rank)
    weights, state = (
        whole(*it, dtype="int16", low=-32768, high=32768) for it in [(6, memory), (2, 6 * memory)]
    )
    sums, bias = (whole(*it, dtype="int32", low=-200000, high=200000) for it in [(2, 6), (6 // rank,)])
    check(op, sums, weights, state, bias)
    check(op, sums, weights, state)


@pytest.mark.parametrize("cols", [1, 2, 37])
def test_integer_softmax(base_isa, cols):
    x, *tables = (whole(*it, dtype="int16", low=-32768, high=32768) for it in [(9, cols), (513,), (513,)])
    check(operators.IntegerSoftmax(1.3), x, *tables)
