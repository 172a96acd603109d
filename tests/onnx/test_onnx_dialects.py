"""Older opsets, com.microsoft operators and sequences, against ONNX Runtime."""

import numpy as np
import pytest
from onnx_models import assert_agrees, assert_close, floats, graph, node, save, session

import lanewise as lw

pytestmark = pytest.mark.filterwarnings("ignore::lanewise.FallbackWarning")

X = floats(2, 4, 5, 6)
BYTES = np.random.default_rng(0).integers(0, 256, X.shape, np.uint8)
F32, U8 = np.float32, np.uint8


def case(opset, op_type, /, *operands, x=X, outputs="y", **attributes):
    """One node, whose first input is `x` and whose others are constants."""
    constants = {f"c{index}": operand for index, operand in enumerate(operands) if operand is not None}
    names = " ".join(
        ["x", *("-" if operand is None else f"c{index}" for index, operand in enumerate(operands))]
    )
    nodes = [node(op_type, names, outputs, **attributes)]
    content = save(graph(nodes, {"x": x}, outputs.replace("-", ""), **constants), opset)
    return pytest.param(content, x, id=f"{op_type}-{opset}")


def microsoft(op_type, *operands, **keywords):
    return case(17, f"com.microsoft.{op_type}", *operands, **keywords)


def qlinear(op_type, *operands, **attributes):
    return microsoft(op_type, F32(0.03), U8(120), *operands, x=BYTES, **attributes)


OLDER = [
    case(7, "Clip", min=-0.5),
    case(10, "Clip", min=-0.5, max=0.25),
    case(11, "Clip", None, F32(0.25)),
    case(10, "Pad", pads=[0, 1, 2, 0, 1, 0, -1, 3], value=1.5),
    case(7, "Pad", pads=[0, 0, 2, 1, 0, 0, 1, 3], mode="reflect"),
    case(9, "Slice", starts=[1, -3], ends=[3, 1000], axes=[2, 3]),
    case(9, "Slice", starts=[1], ends=[2]),
    case(11, "Squeeze", x=floats(1, 3, 1), axes=[-1]),
    case(11, "Squeeze", x=floats(1, 3, 1)),
    case(7, "Unsqueeze", axes=[0, 3]),
    case(9, "TopK", k=2, axis=1, outputs="y z"),
    case(11, "Split", split=[1, 3], axis=1, outputs="y z"),
    case(13, "Split", axis=-1, outputs="y z w"),
    case(11, "ReduceSum", axes=[1, -1], keepdims=0),
    case(13, "ReduceMean"),
    case(17, "ReduceLogSumExp", axes=[2]),
    *(case(opset, name) for opset in (7, 12) for name in ("Softmax", "LogSoftmax", "Hardmax")),
    case(11, "Softmax", axis=-2),
    case(7, "Upsample", scales=[1.0, 1.0, 2.0, 1.5]),
    case(9, "Upsample", F32([1, 1, 2, 3]), mode="linear"),
    *(case(10, "Resize", F32([1, 1, 0.6, 2.5]), mode=mode) for mode in ("nearest", "linear")),
    case(10, "Resize", F32([1, 1, 2, 1.5])),
    case(
        11,
        "Resize",
        F32([]),
        F32([]),
        np.int64([2, 4, 7, 3]),
        coordinate_transformation_mode="tf_half_pixel_for_nn",
    ),
    case(10, "RoiAlign", F32([[0.5, 1, 4, 3.5]]), np.int64([1]), output_height=2, output_width=2),
    *(case(16, "GridSample", floats(2, 3, 3, 2) / 2, mode=mode) for mode in ("bilinear", "bicubic")),
    case(17, "DFT", x=floats(2, 4, 3, 1)),
    case(17, "DFT", x=floats(2, 4, 3, 2), axis=2, inverse=1),
    case(17, "HammingWindow", x=np.array(9)),
    case(9, "Scatter", np.int64([[[[1]]]]), F32([[[[9]]]]), axis=2),
    case(7, "Dropout", ratio=0.3),
    case(13, "Dropout", F32(0.3), np.False_, outputs="y mask"),
    case(7, "BatchNormalization", *(floats(4, 5, 6, seed=seed) ** 2 for seed in range(4)), spatial=0),
    case(9, "BatchNormalization", *(floats(4, seed=seed) ** 2 for seed in range(4)), momentum=0.5),
    case(9, "MeanVarianceNormalization"),
    case(7, "Gemm", floats(5, 3), floats(5), x=floats(3, 2), transA=1, transB=1, alpha=0.5),
    case(17, "SimplifiedLayerNormalization", floats(6), epsilon=1e-3),
]
TOKENS, WEIGHTS = floats(2, 3, 6), np.random.default_rng(1).integers(0, 256, (6, 7), U8)
COLUMN_SCALES = np.linspace(0.001, 0.002, 7, dtype=F32)
MICROSOFT = [
    microsoft("FusedConv", floats(3, 4, 3, 3), floats(3), activation="Relu", pads=[1, 1, 1, 1]),
    microsoft("FusedConv", floats(4, 4, 1, 1), floats(4), X, activation="Clip", activation_params=[0.0, 2.0]),
    microsoft(
        "FusedConv", floats(4, 1, 3, 3), group=4, activation="HardSigmoid", activation_params=[0.1, 0.4]
    ),
    microsoft(
        "FusedGemm",
        floats(5, 3),
        floats(5),
        x=floats(2, 3),
        transB=1,
        activation="LeakyRelu",
        activation_alpha=0.3,
    ),
    microsoft("FusedMatMul", floats(4, 3, 5), transA=1, transB=1, alpha=0.25),
    microsoft("FusedMatMul", floats(6, 4, 5, 3), transBatchA=1, transBatchB=1),
    microsoft("Gelu"),
    microsoft("BiasGelu", floats(6)),
    microsoft("FastGelu"),
    microsoft("FastGelu", floats(6)),
    microsoft("QuickGelu"),
    microsoft("SkipLayerNormalization", TOKENS[::-1], floats(6), x=TOKENS),
    microsoft("SkipLayerNormalization", TOKENS[0], *floats(3, 6), x=TOKENS, epsilon=0.1, outputs="y - - sum"),
    microsoft("SkipSimplifiedLayerNormalization", TOKENS[::-1], *floats(2, 6), x=TOKENS, epsilon=0.1),
    microsoft("DynamicQuantizeMatMul", WEIGHTS, COLUMN_SCALES, U8([128] * 7), floats(7)),
    microsoft("MatMulIntegerToFloat", WEIGHTS, F32(0.03), F32(0.002), U8(9), U8(130), floats(7), x=BYTES),
    qlinear("QLinearAdd", BYTES[0, 0], F32(0.011), U8(7), F32(0.047), U8(100)),
    qlinear("QLinearMul", BYTES[::-1], F32(0.011), U8(7), F32(0.047), U8(90)),
    qlinear("QLinearSigmoid", F32(1 / 256), U8(0)),
    qlinear("QLinearLeakyRelu", F32(0.017), U8(30), alpha=0.1),
    qlinear("QLinearAveragePool", F32(0.017), U8(130), kernel_shape=[2, 3], strides=[2, 1]),
    qlinear("QLinearAveragePool", F32(0.017), U8(130), kernel_shape=[3, 3], channels_last=1),
    qlinear("QLinearGlobalAveragePool", F32(0.007), U8(130), channels_last=1),
    qlinear("QLinearSoftmax", F32(1 / 256), U8(0), axis=1, opset=13),
    qlinear("QLinearSoftmax", F32(1 / 256), U8(0), axis=2, opset=11),
    microsoft(
        "QLinearConcat",
        U8(3),
        BYTES,
        F32(0.02),
        U8(9),
        BYTES,
        F32(0.04),
        U8(70),
        x=np.array(0.03, F32),
        axis=1,
    ),
    microsoft("QLinearWhere", BYTES, F32(0.02), U8(9), BYTES, F32(0.04), U8(70), F32(0.03), U8(3), x=X > 0),
    microsoft(
        "QGemm",
        F32(0.03),
        U8(9),
        WEIGHTS,
        COLUMN_SCALES,
        U8([128] * 7),
        np.int32(range(0, 7000, 1000)),
        x=BYTES[0, 0],
        alpha=0.5,
    ),
    microsoft(
        "QGemm",
        F32(0.03),
        U8(9),
        WEIGHTS.T,
        F32(0.001),
        U8(128),
        None,
        F32(0.03),
        U8(100),
        x=BYTES[0, 0],
        transB=1,
    ),
]


@pytest.mark.parametrize(("content", "x"), OLDER + MICROSOFT)
def test_node(content, x):
    assert_agrees(content, {"x": x})


def test_group_normalization_of_opset_18_scales_whole_groups():
    scale, bias = floats(2, 2)
    old = case(18, "GroupNormalization", scale, bias, num_groups=2).values[0]
    new = case(21, "GroupNormalization", scale.repeat(2), bias.repeat(2), num_groups=2).values[0]
    assert_close(lw.compile(old)(X), lw.compile(new)(X))


def test_sequences_of_fixed_length():
    nodes = [
        node("SplitToSequence", "x two", "pairs", axis=2),
        node("SequenceAt", "pairs last", "short"),
        node("SequenceErase", "pairs", "even"),
        node("SequenceAt", "even zero", "first"),
        node("SequenceInsert", "even first last", "longer"),
        node("ConcatFromSequence", "longer", "stacked", axis=1, new_axis=1),
        node("SplitToSequence", "x", "channels", axis=1, keepdims=0),
        node("SequenceLength", "channels", "count"),
        node("ConcatFromSequence", "channels", "joined", axis=-1),
    ]
    inputs = {"x": (F32, ("batch", 4, 5, 6))}
    assert_agrees(save(graph(nodes, inputs, "short stacked count joined", two=2, last=-1, zero=0)), {"x": X})


def test_stft_takes_a_real_signal_without_its_last_axis():
    content, x = case(17, "STFT", np.int64(5), floats(20), np.int64(20), x=floats(2, 60)).values
    assert_agrees(content, {"x": x})


@pytest.mark.parametrize("scales", [(2,), (2, 16)])
def test_a_dynamically_quantised_lstm_is_close_to_onnx_runtimes(scales):
    random = np.random.default_rng(0)
    w, r = (random.integers(-60, 60, (2, depth, 16), np.int8) for depth in (6, 4))
    scale, zero = random.uniform(0.005, 0.01, scales).astype(F32), np.zeros(scales, np.int8)
    operands = w, r, floats(2, 32), *[None] * 4, scale, zero, scale / 2, zero
    attributes = {"hidden_size": 4, "direction": "bidirectional"}
    content, x = microsoft("DynamicQuantizeLSTM", *operands, x=floats(5, 3, 6), **attributes).values
    np.testing.assert_allclose(lw.compile(content)(x), session(content).run(None, {"x": x})[0], atol=0.02)


def test_a_bias_that_is_quantised_as_the_model_runs_joins_the_dynamic_convolution():
    nodes = [
        node("DynamicQuantizeLinear", "x", "q scale zero"),
        node("Mul", "scale w_scale", "scales"),
        node("Div", "bias scales", "steps"),
        node("Floor", "steps", "whole"),
        node("Cast", "whole", "integers", to=6),
        node("Reshape", "integers shape", "addend"),
        node("ConvInteger", "q w zero w_zero", "sums"),
        node("Add", "sums addend", "total"),
        node("Cast", "total", "reals", to=1),
        node("Mul", "reals scales"),
    ]
    weights = {"w": BYTES[:, :, :3, :3], "w_scale": F32(0.01), "w_zero": U8(120)}
    content = save(graph(nodes, {"x": X}, bias=floats(2), shape=[1, -1, 1, 1], **weights))
    assert_agrees(content, {"x": X})
    assert "DynamicConv" in [it.op for it in lw.compile(content, backends=["neon"]).explain().nodes]
