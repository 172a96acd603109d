"""The short ways from sums to bytes give the reference's bytes, on both sides of each of their limits."""

import numpy as np
import pytest
from quant_harness import Case

from lanewise.plugin import Quantized, Value, operators

pytestmark = [pytest.mark.emulated, pytest.mark.usefixtures("isa")]

GROUP = 16  # NEON chooses the way for so many channels at a time.

# For each group of channels: its scale, its bias and its largest weight.
KINDS = [
    (0.5, 0, 1),  # Half of the results are ties.
    (0.003, 100, 127),
    (0.9, 0, 127),  # Results pass 16 bits, either way.
    (0.9, 0, 2),  # Only the size of the weights shows that they do not.
    (0.01, 3_400_000, 9),
    (0.01, -7_000_000, 9),
    (1e-5, 2**22, 127),
    (1e-5, -(2**22), 127),
    (1e-5, 2**23, 127),
    (1e-5, 2**24, 127),
    (1e-8, -(2**31) + 2**24, 127),
]
CHANNELS = GROUP * len(KINDS)
ZERO_POINTS = [("int8", -128), ("int8", -127), ("int8", 6), ("int8", 127), ("uint8", 0), ("uint8", 131)]


def convolve(case, storage, zero_point, shape, kernel, **attributes):
    """Input and output have a scale of 1, so that the weights' scales are the sums'."""
    scales, biases, largest = (np.repeat(each, GROUP) for each in zip(*KINDS, strict=True))
    depth = shape[-1] // attributes.get("group", 1)
    stored = case.random.uniform(-1, 1, (*kernel, depth, CHANNELS)) * largest
    stored[..., ::GROUP] = largest[::GROUP]
    w = Value.of(stored.round().transpose(3, 2, 0, 1), Quantized.of("int8", scales, 0, 0))
    bias = Value.of(biases, Quantized.of(np.int32, scales, 0, 0))

    element = Quantized.of(storage, 1, 128 * (storage == "uint8"))
    array, bounds = case.data(shape, element), np.iinfo(storage)
    array[:, :3, :3], array[:, -3:, -3:] = bounds.min, bounds.max
    op = operators.Conv(channels_last=True, **attributes)
    return case.add(
        op, case.input(shape, element, array), w, bias, element=Quantized.of(storage, 1, zero_point)
    )


@pytest.mark.parametrize(("storage", "zero_point"), ZERO_POINTS)
def test_matrix_tiles(storage, zero_point):
    case = Case()
    layers = [(7, 16, 1), (8, 32, 1), (7, 24, 1), (8, 28, 1), (8, 3, 3)]
    results = (
        convolve(case, storage, zero_point, (1, size, size, depth), (k, k)) for size, depth, k in layers
    )
    case.check(*results)


@pytest.mark.parametrize(("storage", "zero_point"), ZERO_POINTS)
def test_depthwise(storage, zero_point):
    case, shape, window = Case(), (1, 6, 7, CHANNELS), {"group": CHANNELS, "pads": (1, 1, 1, 1)}
    case.check(
        *(convolve(case, storage, zero_point, shape, (3, 3), strides=(n, n), **window) for n in (1, 2))
    )
