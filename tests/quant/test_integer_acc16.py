"""The acc16 format sums in 16 bits, yet is exact whatever the weights. Other sets must agree with it."""

import itertools

import numpy as np
import pytest
from quant_harness import Case, bytes_type, sums_type

import lanewise as lw
from lanewise.plugin import Value, operators
from lanewise_neon._kernels.gemm import format_acc16

pytestmark = [pytest.mark.emulated, pytest.mark.usefixtures("isa")]

SETS_WITH_ACC16 = ("avx2", "avx512")


@pytest.fixture
def however_slow(monkeypatch):
    """Takes acc16 for any number of outliers."""
    monkeypatch.setattr(format_acc16, "_COST_PER_DEPTH", 0)
    monkeypatch.setattr(format_acc16, "_COST_PER_OUTLIER_STEP", dict.fromkeys(SETS_WITH_ACC16, 0))


def trained(case, *shape, spread=25):
    """Weights that are mostly small, as real ones are."""
    return case.random.normal(0, spread, shape).clip(-128, 127).astype(np.int8)


def worst_rows(weights):
    """For each column, the inputs that give it its largest and its smallest sum."""
    return np.concatenate([weights.T > 0, weights.T < 0]) * 255


def check_sums(case, weights, zero_point=0):
    centred = weights.astype(int) - zero_point
    rows = np.concatenate([worst_rows(centred), case.data((3, len(weights)), "uint8")])
    x = case.input(rows.shape, "uint8", rows)
    zero_points = Value.of(0, np.uint8), Value.of(zero_point, weights.dtype)
    (sums,) = case.check(case.add(operators.MatMulInteger(), x, Value.of(weights), *zero_points))
    np.testing.assert_array_equal(sums, rows @ centred)


@pytest.mark.usefixtures("however_slow")
def test_quads_on_both_sides_of_overflow():
    values = [-128, -65, -64, -1, 0, 1, 43, 64, 127]
    quads = np.array(list(itertools.product(values, repeat=4)), np.int8)[:6560]
    # Each eight depths hold two quads.
    weights = quads.reshape(41, -1, 2, 2, 2).transpose(1, 3, 2, 4, 0).reshape(-1, 41)
    check_sums(Case(), weights)


@pytest.mark.usefixtures("however_slow")
@pytest.mark.parametrize(
    ("storage", "weight", "zero_point"),
    [("int8", 127, 0), ("int8", -128, 0), ("int8", -128, 127), ("uint8", 255, 0), ("uint8", 128, 0)],
)
def test_weights_that_are_all_extreme(storage, weight, zero_point):
    check_sums(Case(), np.full((40, 9), weight, storage), zero_point)


@pytest.mark.usefixtures("however_slow")
def test_edges_of_windows_pieces_and_panels():
    for depth, cols in [(8, 5), (9, 1), (16, 8), (17, 9), (24, 16), (31, 17), (40, 40), (520, 3), (64, 65)]:
        case = Case()
        check_sums(case, trained(case, depth, cols, spread=45))


@pytest.mark.usefixtures("however_slow")
@pytest.mark.parametrize("storage", ["uint8", "int8"])
def test_outliers_in_taps_groups_and_stacks(storage):
    case, uneven = Case(), {"storage": "uint8", "zero_points": True}

    def image(*shape):
        return case.input(shape, bytes_type(storage))

    stack = case.weights((3, 24, 20), axis=2)
    case.check(
        case.conv(image(2, 6, 5, 8), 20, (3, 3), pads=(1, 1, 1, 1)),
        case.conv(image(1, 9, 9, 3), 70, (7, 7), strides=(2, 2), weights=uneven),
        case.conv(image(1, 7, 7, 24), 6, (2, 2), dilations=(2, 3)),
        case.conv(image(1, 5, 4, 48), 34, (3, 2), group=2, weights=uneven),
        case.conv(image(1, 4, 3, 4), 5, (2, 2), strides=(1, 2)),  # In place, a tap is only half a window.
        case.add(operators.MatMul(), x := image(2, 1, 5, 24), stack, element=sums_type(storage, x, 24)),
        case.add(operators.DynamicMatMul(), case.input((7, 24), "float32"), case.weights((24, 9), axis=1)),
        threads=2,
    )


@pytest.mark.parametrize(("spread", "suits"), [(5, True), (25, True), (1000, False)])
def test_only_weights_with_many_outliers_are_widened(isa, spread, suits, tmp_path):
    case = Case()
    x, weights = case.input((1, 1, 3, 256), "uint8"), trained(case, 256, 64, spread=spread)
    conv = operators.ConvInteger(channels_last=True)  # A matrix product's weights stay bytes either way.
    network = case.network(case.add(conv, x, Value.of(weights.T[..., None, None])))
    model = lw.compile(network, backends=["neon"])
    expected = case.arrays[x].astype(int) @ weights
    np.testing.assert_array_equal(model(case.arrays[x]), expected)
    if isa in SETS_WITH_ACC16:
        assert (model.explain().weight_bytes < 1.5 * weights.size) == suits
    model.save(tmp_path / "model.lw")
    np.testing.assert_array_equal(lw.compile(tmp_path / "model.lw")(case.arrays[x]), expected)
