"""Transposed convolutions whose shapes are computed or have three axes, and MediaPipe's unpooling."""

import itertools
import struct

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from tflite_models import (
    SAME,
    VALID,
    Net,
    assert_agrees,
    assert_close,
    floats,
    int32,
    invoke,
    options,
    reference,
)

import lanewise as lw

pytestmark = pytest.mark.filterwarnings("ignore::lanewise.FallbackWarning")


@pytest.mark.parametrize(("kernel", "stride"), [(3, 2), (4, 2), (2, 3), (3, 1)])
@pytest.mark.parametrize("padding", [SAME, VALID])
def test_transpose_conv_back_to_the_shape_of_an_image(kernel, stride, padding):
    net, fields = Net(), {"padding": padding, "strideW": stride, "strideH": stride}
    x, weights = net.input(floats(1, 6, 6, 2), free=[1, 2]), floats(3, kernel, kernel, 2)
    smaller = net.op("CONV_2D", [x, weights, floats(3)], options("Conv2D", **fields), shape=(1, 1, 1, 3))
    shape = net.op("SHAPE", [x], options("Shape", outType=2), dtype=np.int32)
    inputs = [shape, floats(2, kernel, kernel, 3), smaller, floats(2)]
    net.returns(net.op("TRANSPOSE_CONV", inputs, options("TransposeConv", **fields), dtype=np.float32))
    models = [lw.compile(net.save(), backends=backends) for backends in (["ref"], None)]
    for model, size in itertools.product(models, [(6, 7), (9, 8), (5, 10)]):
        image = floats(1, *size, 2)
        assert_close(model(image), *invoke(reference(model_content=net.save()), [image]))


@pytest.mark.parametrize(
    ("padding", "strides", "dilations", "sizes"),
    [
        (VALID, (2, 2, 2), (1, 1, 1), (6, 9, 7)),
        (SAME, (2, 1, 3), (1, 1, 1), (5, 4, 9)),
        (SAME, (1, 2, 1), (2, 2, 3), (3, 8, 3)),
    ],
)
def test_conv_3d_transpose(padding, strides, dilations, sizes):
    net, table = Net(), options("Conv3D", padding=padding, fusedActivationFunction=1)
    table.strideD, table.strideH, table.strideW = strides
    table.dilationDFactor, table.dilationHFactor, table.dilationWFactor = dilations
    inputs = [int32([2, *sizes, 3]), floats(2, 3, 2, 3, 5), net.input(floats(2, 3, 4, 3, 5)), floats(3)]
    assert_agrees(net.returns(net.op("CONV_3D_TRANSPOSE", inputs, table, dtype=np.float32)))


def pool_and_unpool(x, window, stride=None, padding=2):
    """The options are a C struct, in which 1 is SAME and 2 is VALID."""
    net, (batch, *sizes, channels) = Net(), x.shape
    pooled = [-(-size // length) for size, length in zip(sizes, window, strict=True)]
    table = struct.pack("<10i", padding, *(stride or window)[::-1], *window[::-1], *[0] * 5)
    y, indices = net.op(
        "MaxPoolingWithArgmax2D", [net.input(x)], table, count=2, shape=(batch, *pooled, channels)
    )
    return net.returns(y, net.op("MaxUnpooling2D", [y, indices], table, shape=x.shape))


@pytest.mark.parametrize("window", [(2, 2), (3, 2)])
def test_unpooling_agrees_with_xnnpack(window):
    """LiteRT has these operators only in that delegate."""
    x = floats(2, 6, 8, 5)
    content = pool_and_unpool(x, window).save()
    interpreter = Interpreter(model_content=content)
    interpreter.allocate_tensors()
    for backends in (["ref"], None):
        for actual, expected in zip(
            lw.compile(content, backends=backends)(x), invoke(interpreter, [x]), strict=True
        ):
            np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize(
    ("padding", "expected"), [(1, [[-1, 0, -3, 0], [0, 0, 0, 0]]), (2, [[-1, 0], [0, 0]])]
)
def test_pooling_takes_the_first_of_equals_and_never_the_padding(padding, expected):
    x = np.float32([[-1, -1, -3], [-1, -2, -3]]).reshape(1, 2, 3, 1)
    _, y = lw.compile(pool_and_unpool(x, (2, 2), padding=padding).save())(x)
    assert y[0, :, :, 0].tolist() == expected


def test_overlapping_windows_are_refused():
    with pytest.raises(lw.UnsupportedError, match="strides must equal"):
        lw.compile(pool_and_unpool(floats(1, 6, 6, 1), (3, 3), stride=(2, 2)).save())
