"""Convolutions and matrix multiplications."""

import numpy as np
import pytest
from cl_checks import agree, normal, whole

from lanewise import ops
from lanewise_cl._kernels.conv.winograd import Winograd
from lanewise_cl._kernels.gemm import matmul
from lanewise_cl._kernels.gemm.driver import Tiling
from lanewise_cl._kernels.gemm.tiling import DIRECT, TILED

pytestmark = pytest.mark.oclgrind


@pytest.fixture
def use_tiling(monkeypatch):
    return lambda tiling: monkeypatch.setattr(matmul, "choose_tiling", lambda *_: tiling)


def convolution(weights, bias=None, function=ops.conv, **attributes):
    return lambda x: function(x, weights, bias, channels_last=True, **attributes)


@pytest.mark.parametrize("tile", [*DIRECT, *TILED], ids=str)
def test_every_tile_at_its_edges(tile, use_tiling):
    use_tiling(Tiling(tile))
    rows, cols = max(tile.rows, tile.item_rows), max(tile.cols, tile.item_cols)
    for pixels, channels, outputs in [(1, 4, 4), (rows + 1, 12, cols + 4)]:
        layer = convolution(whole(outputs, channels, 1, 3), whole(outputs), pads=(0, 1, 0, 1))
        assert agree(layer, whole(1, 1, pixels, channels)) == [f"convolution_f32_{tile}"]


@pytest.mark.parametrize("tile", [DIRECT[0], TILED[4]], ids=str)
@pytest.mark.parametrize(("depth", "cols"), [(132, 8), (37, 7)], ids=["vectors", "odd"])
def test_split_depth(tile, depth, cols, use_tiling):
    weights, bias = whole(depth, cols), whole(cols)
    for parts in (2, 16):  # The second leaves some parts with nothing.
        use_tiling(Tiling(tile, parts))
        (name,) = agree(
            lambda x, y: ops.relu(ops.gemm(x, weights, bias) + y), whole(5, depth), whole(5, cols)
        )
        assert name.endswith(f"{parts}_parts")
        agree(lambda a, b: a @ b, whole(2, 3, depth), whole(2, depth, cols))


def test_a_big_gpu_is_filled_by_splitting_the_depth(pose_as):
    pose_as("discrete")
    weights = whole(512, 8)
    (name,) = agree(lambda x: x @ weights, whole(4, 512))
    assert "teams" in name


@pytest.mark.parametrize(
    ("channels", "weights", "attributes"),
    [
        (3, (5, 3, 3, 3), {"strides": (2, 2), "pads": (1, 0, 1, 2)}),
        (1, (5, 1, 2, 5), {"dilations": (3, 1), "auto_pad": "SAME_LOWER"}),
        (6, (10, 3, 3, 2), {"group": 2}),
        (3, (5, 3, 1, 1), {"strides": (2, 3)}),
        (3, (5, 3, 1, 1), {"pads": (0, 0, 1, 1)}),
        (8, (8, 4, 1, 1), {"group": 2}),
    ],
)
def test_convolution_geometry(channels, weights, attributes, gpu_kind, use_tiling):
    use_tiling(Tiling(TILED[4] if gpu_kind == "discrete" else DIRECT[0]))
    agree(convolution(whole(*weights), whole(weights[0]), **attributes), whole(2, 5, 6, channels))


def test_convolution_over_one_axis_with_weights_as_inputs(pose_as):
    pose_as("mobile")
    agree(
        lambda x, w, b: ops.conv(x, w, b, strides=(2,), pads=(2, 1)), whole(2, 3, 9), whole(5, 3, 4), whole(5)
    )


@pytest.mark.parametrize(
    "attributes",
    [
        {"strides": (2, 2)},
        {"strides": (3, 2), "pads": (1, 0, 2, 1), "output_padding": (2, 1), "dilations": (1, 2)},
        {"group": 2, "strides": (1, 2)},
    ],
)
def test_transposed_convolution(attributes, pose_as):
    pose_as("mobile")
    agree(convolution(whole(6, 3, 3, 2), function=ops.conv_transpose, **attributes), whole(2, 3, 4, 6))


@pytest.mark.parametrize(
    ("shape", "weights", "attributes"),
    [
        ((2, 5, 6, 8), (8, 1, 3, 3), {"pads": (1, 1, 1, 1)}),
        ((1, 6, 5, 3), (6, 1, 3, 3), {"dilations": (2, 2), "strides": (1, 2), "pads": (2, 1, 0, 2)}),
        ((1, 9, 9, 4), (4, 1, 8, 7), {"pads": (1, 0, 0, 3)}),
        (
            (1, 33, 69, 16),
            (16, 1, 3, 3),
            {"strides": (2, 2), "pads": (0, 1, 1, 1)},
        ),  # Four pixels to an item.
    ],
)
def test_depthwise(shape, weights, attributes, pose_as):
    pose_as("mobile")
    layer = convolution(whole(*weights), whole(weights[0]), group=shape[-1], **attributes)
    assert agree(lambda x: ops.clip(layer(x), 0, 6), whole(*shape)) == ["depthwise_f32"]


@pytest.mark.parametrize(
    ("shape", "weights", "strides"),
    [((2, 5, 6, 16), (32, 4, 3, 2), (2, 1)), ((1, 21, 27, 16), (16, 8, 3, 3), (1, 1))],
)
def test_small_groups(shape, weights, strides, pose_as):
    pose_as("mobile")
    groups = shape[-1] // weights[1]
    layer = convolution(whole(*weights), whole(weights[0]), group=groups, strides=strides, pads=(1, 1, 1, 0))
    assert agree(layer, whole(*shape)) == ["grouped_f32"]


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((5,), (5,)),
        ((5,), (2, 5, 3)),
        ((2, 3, 5), (5,)),
        ((3, 5), (2, 5, 3)),
        ((2, 3, 5), (1, 1, 5, 3)),
        ((2, 1, 3, 5), (1, 3, 5, 2)),
        ((3, 0), (0, 3)),
    ],
)
def test_matmul_broadcasts(a, b, pose_as):
    pose_as("mobile")
    agree(lambda x, y: x @ y, whole(*a), whole(*b))


@pytest.mark.parametrize("attributes", [{"trans_b": True}, {"trans_a": True, "alpha": 2.0, "beta": 0.5}])
def test_gemm(attributes, pose_as):
    pose_as("mobile")
    agree(lambda a, b, c: ops.gemm(a, b, c, **attributes), whole(5, 5), whole(5, 5), whole(5, 1))


def test_any_pointwise_chain_joins_the_gemm(pose_as):
    pose_as("mobile")
    weights = normal(8, 4)

    def layer(x, gate):
        return ops.tanh(2 - ops.hard_swish(x @ weights) * gate)

    assert len(agree(layer, normal(2, 3, 8), normal(2, 1, 4), tolerance=1e-5)) == 1


@pytest.mark.rusticl
def test_infinity_and_nan_stay_in_their_own_outputs(gpu_kind):
    x, weights = whole(3, 5), whole(5, 3) + 4
    x[1, 4], x[2, 0] = np.inf, np.nan
    agree(lambda x: ops.relu(x @ weights), x)


@pytest.mark.rusticl
@pytest.mark.parametrize(("size", "pads"), [((4, 4), (1, 1, 1, 1)), ((7, 11), (0, 2, 0, 1))])
def test_winograd(size, pads, pose_as, monkeypatch):
    pose_as("mobile")
    monkeypatch.setattr(Winograd, "pays_for", lambda *_: True)
    layer = convolution(normal(8, 4, 3, 3), normal(8), pads=pads)
    (name,) = agree(lambda x: ops.relu(layer(x)), normal(2, *size, 4), tolerance=1e-5)
    assert name.startswith("winograd")
