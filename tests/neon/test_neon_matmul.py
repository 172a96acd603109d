import itertools

import numpy as np
import pytest
from neon_networks import Net, around, device

from lanewise.plugin import Value

pytestmark = [pytest.mark.emulated, pytest.mark.usefixtures("base_isa")]


def test_every_size_of_tile():
    lanes, mr, nr = device().constant("lanes"), device().microkernel("f32").rows, device().panel_cols("f32")
    widths = sorted({*range(lanes, nr + 1, lanes), *around(lanes), nr + 1})
    for rows, cols in itertools.product([*range(1, mr + 3), 2 * mr + 1], widths):
        net = Net()
        product = net.Gemm(net.input(rows, 7), net.constant(7, cols), net.constant(cols))
        is_narrow = 2 * cols <= lanes and rows >= 2 * lanes  # As only the shortest vectors can be here.
        expected = ["matmul_few_columns_f32" if is_narrow else "matmul_f32"]
        assert net.check(net.Clip(net.Add(product, net.input(rows, cols)), -9, 12)) == expected


@pytest.mark.parametrize("depth", [0, 1, 3, 4, 5, 17, 512, 513, 1030])
@pytest.mark.parametrize("trans_b", [False, True])
def test_depths_with_weights_from_either_source(depth, trans_b):
    for source in ("input", "constant"):
        net = Net()
        b = getattr(net, source)(*(depth, 19)[:: -1 if trans_b else 1])
        product = net.Gemm(net.input(3, depth), b, net.input(19), trans_b=trans_b)
        net.check(net.Relu(net.Add(net.input(3, 19), product)))


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((5,), (5,)),
        ((5,), (5, 3)),
        ((4, 5), (5,)),
        ((2, 4, 5), (5,)),
        ((5,), (2, 5, 3)),
        ((2, 3, 4, 5), (5, 3)),
        ((2, 4, 5), (1, 5, 3)),
        ((4, 5), (2, 5, 3)),
        ((2, 1, 7, 5), (3, 5, 67)),
        ((2, 3, 1, 5), (2, 1, 5, 1)),
        ((0, 5), (5, 3)),
        ((2, 5), (5, 0)),
    ],
)
def test_stacks_broadcast_and_vectors_lose_their_axis(a, b):
    for source in ("input", "constant"):
        net = Net()
        product = net.MatMul(net.input(*a), getattr(net, source)(*b))
        net.check(product)
        net.check(net.Abs(net.Add(product, net.input(*product.sizes))))


def test_weights_that_are_a_transposed_view():
    net = Net()
    net.check(net.MatMul(net.input(2, 3, 20), Value.of(net.numbers((2, 70, 20)).swapaxes(1, 2))))


@pytest.mark.parametrize("shape", [(), (1,), (6, 1), (1, 9), (6, 9)])
def test_c_broadcasts(shape):
    net = Net()
    net.check(net.Gemm(net.input(6, 4), net.constant(4, 9), net.input(*shape)))


def test_nan_passes_through_a_clamp():
    net = Net()
    a = net.input(3, 4)
    net.inputs[a][1, 2] = np.nan
    y = net.Relu(net.MatMul(a, net.constant(4, 5)))
    net.check(y)
    assert np.isnan(net.run(y)[0][1]).all()
