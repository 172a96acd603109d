"""A quantised ConvTranspose runs as a Conv with channels for each phase, and gives the same integers."""

import numpy as np
import pytest
from quant_harness import Case, bytes_type, sums_type

import lanewise as lw
from lanewise.plugin import TensorType, operators

LAYERS = [
    ((2, 2), {"strides": (2, 2)}),
    ((3, 4), {"strides": (2, 3), "pads": (1, 0, 2, 1), "output_padding": (1, 2)}),
    ((3, 3), {"strides": (2, 1), "dilations": (2, 3), "auto_pad": "SAME_LOWER"}),
    ((1, 2), {"strides": (3, 2), "pads": (4, 3, 2, 3)}),
    ((4, 4), {"strides": (2, 2), "group": 3, "pads": (1, 1, 1, 1)}),
    ((4, 4), {"strides": (2, 2), "group": 6, "auto_pad": "SAME_UPPER"}),
    ((3, 3), {"strides": (2, 2), "output_shape": (9, 15)}),
    ((8,), {"strides": (4,), "pads": (2, 2)}),
]


def layer(kernel, attributes, channels_last):
    case, groups, spatial = Case(), attributes.get("group", 1), (5, 7)[: len(kernel)]
    x = case.input((2, *spatial, 6) if channels_last else (2, 6, *spatial), bytes_type("int8"))
    w = case.weights((6, 6 // groups, *kernel), axis=1, per_channel=groups == 1, zero_points=True)
    op = operators.ConvTranspose(channels_last=channels_last, **attributes)
    return case, case.add(op, x, w, case.bias(x, w, 6), element=sums_type("int8", x, 12))


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize(("kernel", "attributes"), LAYERS)
def test_it_gives_the_references_integers(kernel, attributes, channels_last):
    case, y = layer(kernel, attributes, channels_last)
    model = lw.compile(case.network(y), backends=["neon"])
    np.testing.assert_array_equal(model.run(case.feeds)["y0"], case.reference(y)[0], strict=True)


def test_its_sizes_may_be_open():
    case, y = layer(*LAYERS[1], channels_last=True)
    (x,) = case.arrays
    x.type = TensorType(x.element, ("batch", "height", "width", 6))
    y.type = TensorType(y.element, (None, None, None, 6))
    ours, exact = (lw.compile(case.network(y), backends=[name]) for name in ("neon", "ref"))
    for shape in (1, 4, 9, 6), (3, 1, 2, 6):
        array = case.data(shape, x.element)
        np.testing.assert_array_equal(ours(array), exact(array), strict=True)


def test_an_input_that_the_padding_would_more_than_cut_away_is_refused():
    case, y = layer((1, 1), {"pads": (1, 0, 2, 0)}, channels_last=True)
    (x,) = case.arrays
    x.type, y.type = TensorType(x.element, (1, "height", 7, 6)), TensorType(y.element, (1, None, 7, 6))
    model = lw.compile(case.network(y), backends=["neon"])
    assert model(case.data((1, 4, 7, 6), x.element)).shape == (1, 1, 7, 6)
    with pytest.raises(lw.InputError):
        model(case.data((1, 2, 7, 6), x.element))


def test_an_empty_input_gives_an_empty_result():
    case, y = layer((2, 2), {"strides": (2, 2)}, channels_last=True)
    (x,) = case.arrays
    x.type, y.type = TensorType(x.element, (1, "height", 7, 6)), TensorType(y.element, (1, None, 14, 6))
    ours, exact = (lw.compile(case.network(y), backends=[name]) for name in ("neon", "ref"))
    for height in 3, 0:
        array = case.data((1, height, 7, 6), x.element)
        np.testing.assert_array_equal(ours(array), exact(array), strict=True)
