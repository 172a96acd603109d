"""Every operator by name, such as `operators.Conv`.

Each module here holds one family of operators, except for these: `base`, `checks` and `geometry` are what the
families share, and `composite` and `fused` wrap other operators.
"""

from lanewise._ir.op import Op as Op
from lanewise._ir.registry import find as find
from lanewise._ir.registry import names as names

# Generated from here on by `python -m scripts.generate`. Do not edit.
# fmt: off
# ruff: noqa: E402, I001, RUF022, RUF100
from .activation import (
    Celu, Clip, Elu, Gelu, HardSigmoid, HardSwish, LeakyRelu, Mish, PRelu, Relu, Selu, Shrink, Sigmoid,
    Softplus, Softsign, Swish, ThresholdedRelu,
)
from .attention import (Attention, FusedAttention, RotaryEmbedding)
from .bits import (BitCast, BitShift, Bitwise, BitwiseAnd, BitwiseNot, BitwiseOr, BitwiseXor)
from .blocks import (BlockMove, Col2Im, DepthToSpace, SpaceToDepth)
from .composite import (Composite, Subgraph)
from .control import (If, Loop, Scan)
from .convolution import (Conv, ConvTranspose, Convolution)
from .detection import (DetectionPostProcess, NonMaxSuppression)
from .elementwise import (
    Abs, Acos, Acosh, Add, And, Arithmetic, Asin, Asinh, Atan, Atanh, Binary, Cast, Ceil, Comparison, Cos,
    Cosh, Div, Equal, Erf, Exp, Expm1, FloatUnary, Floor, Greater, GreaterOrEqual, IsInf, IsNaN, Less,
    LessOrEqual, Log, Log1p, Logical, Max, Mean, Min, Mod, Mul, Neg, Not, Or, Pow, Reciprocal, Round, Sign,
    Sin, Sinh, Sqrt, Sub, Sum, Tan, Tanh, Unary, Variadic, Where, Xor,
)
from .fused import (Fused, Link)
from .geometry import (Geometry, Sliding, WindowAxis)
from .image import (
    AbsDiff, Bordered, BoxBlur, Convolve, Dilate, Erode, GaussianBlur, ImageOp, LinearFilter, Magnitude,
    Median, SizedStencil, Sobel, Stencil, TableLookup, Threshold,
)
from .image_color import (Component, ConvertColor, Decoding)
from .image_corners import (HarrisCorners, HarrisResponse, SelectCorners, SuppressNonMaxima)
from .image_geometry import (ImageTaps, ResizeImage, WarpAffine)
from .indexing import (Gather, GatherElements, GatherND, Lookup, NonZero, Scatter, ScatterElements, ScatterND)
from .integer import (
    ConvInteger, Dynamic, DynamicConv, DynamicMatMul, IntegerAveragePool, MatMulInteger, QLinearConv,
    QLinearMatMul,
)
from .matrix import (Det, Einsum, Gemm, MatMul)
from .movement import (Concat, Pad, Slice, Split)
from .normalize import (
    AlongAxis, BatchNormalization, GroupNormalization, Hardmax, ImageScaler, InstanceNormalization, LRN,
    LayerNormalization, LogSoftmax, LpNormalization, RMSNormalization, Softmax, TrailingNormalization,
    TrainingBatchNormalization,
)
from .pooling import (
    AveragePool, GlobalAveragePool, GlobalLpPool, GlobalMaxPool, GlobalPool, LpPool, MaxPool, MaxUnpool, Pool,
)
from .quantize import (
    Dequantize, DequantizeLinear, DynamicQuantizeLinear, Quantize, QuantizeLinear, QuantizedLookup,
)
from .random import (
    Bernoulli, Dropout, Multinomial, RandomLike, RandomNormal, RandomNormalLike, RandomOfShape, RandomUniform,
    RandomUniformLike,
)
from .recurrent import (GRU, GateFunction, LSTM, RNN, Recurrent)
from .reduce import (
    ArgExtreme, ArgMax, ArgMin, CumProd, CumSum, Cumulative, Extreme, Reduce, ReduceL1, ReduceL2,
    ReduceLogSum, ReduceLogSumExp, ReduceMax, ReduceMean, ReduceMin, ReduceProd, ReduceSum, ReduceSumSquare,
    SumOfTerms,
)
from .resize import (Resize, Taps)
from .sampling import (AffineGrid, DeformConv, GridSample, MaxRoiPool, RoiAlign)
from .selection import (Compress, EyeLike, OneHot, ReverseSequence, TensorScatter, TopK, Trilu, Unique)
from .shape import (
    ConstantOfShape, Expand, Flatten, Identity, Range, Reshape, Shape, Size, Squeeze, Tile, Transpose,
    Unsqueeze, View,
)
from .spectral import (BlackmanWindow, CosineWindow, DFT, HammingWindow, HannWindow, MelWeightMatrix, STFT)
from .structural import (Checked, Reinterpret, Sizes)

__all__ = [
    "Abs", "AbsDiff", "Acos", "Acosh", "Add", "AffineGrid", "AlongAxis", "And", "ArgExtreme", "ArgMax",
    "ArgMin", "Arithmetic", "Asin", "Asinh", "Atan", "Atanh", "Attention", "AveragePool",
    "BatchNormalization", "Bernoulli", "Binary", "BitCast", "BitShift", "Bitwise", "BitwiseAnd", "BitwiseNot",
    "BitwiseOr", "BitwiseXor", "BlackmanWindow", "BlockMove", "Bordered", "BoxBlur", "Cast", "Ceil", "Celu",
    "Checked", "Clip", "Col2Im", "Comparison", "Component", "Composite", "Compress", "Concat",
    "ConstantOfShape", "Conv", "ConvInteger", "ConvTranspose", "ConvertColor", "Convolution", "Convolve",
    "Cos", "Cosh", "CosineWindow", "CumProd", "CumSum", "Cumulative", "DFT", "Decoding", "DeformConv",
    "DepthToSpace", "Dequantize", "DequantizeLinear", "Det", "DetectionPostProcess", "Dilate", "Div",
    "Dropout", "Dynamic", "DynamicConv", "DynamicMatMul", "DynamicQuantizeLinear", "Einsum", "Elu", "Equal",
    "Erf", "Erode", "Exp", "Expand", "Expm1", "Extreme", "EyeLike", "Flatten", "FloatUnary", "Floor", "Fused",
    "FusedAttention", "GRU", "GateFunction", "Gather", "GatherElements", "GatherND", "GaussianBlur", "Gelu",
    "Gemm", "Geometry", "GlobalAveragePool", "GlobalLpPool", "GlobalMaxPool", "GlobalPool", "Greater",
    "GreaterOrEqual", "GridSample", "GroupNormalization", "HammingWindow", "HannWindow", "HardSigmoid",
    "HardSwish", "Hardmax", "HarrisCorners", "HarrisResponse", "Identity", "If", "ImageOp", "ImageScaler",
    "ImageTaps", "InstanceNormalization", "IntegerAveragePool", "IsInf", "IsNaN", "LRN", "LSTM",
    "LayerNormalization", "LeakyRelu", "Less", "LessOrEqual", "LinearFilter", "Link", "Log", "Log1p",
    "LogSoftmax", "Logical", "Lookup", "Loop", "LpNormalization", "LpPool", "Magnitude", "MatMul",
    "MatMulInteger", "Max", "MaxPool", "MaxRoiPool", "MaxUnpool", "Mean", "Median", "MelWeightMatrix", "Min",
    "Mish", "Mod", "Mul", "Multinomial", "Neg", "NonMaxSuppression", "NonZero", "Not", "OneHot", "Or",
    "PRelu", "Pad", "Pool", "Pow", "QLinearConv", "QLinearMatMul", "Quantize", "QuantizeLinear",
    "QuantizedLookup", "RMSNormalization", "RNN", "RandomLike", "RandomNormal", "RandomNormalLike",
    "RandomOfShape", "RandomUniform", "RandomUniformLike", "Range", "Reciprocal", "Recurrent", "Reduce",
    "ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMax", "ReduceMean", "ReduceMin",
    "ReduceProd", "ReduceSum", "ReduceSumSquare", "Reinterpret", "Relu", "Reshape", "Resize", "ResizeImage",
    "ReverseSequence", "RoiAlign", "RotaryEmbedding", "Round", "STFT", "Scan", "Scatter", "ScatterElements",
    "ScatterND", "SelectCorners", "Selu", "Shape", "Shrink", "Sigmoid", "Sign", "Sin", "Sinh", "Size",
    "SizedStencil", "Sizes", "Slice", "Sliding", "Sobel", "Softmax", "Softplus", "Softsign", "SpaceToDepth",
    "Split", "Sqrt", "Squeeze", "Stencil", "Sub", "Subgraph", "Sum", "SumOfTerms", "SuppressNonMaxima",
    "Swish", "TableLookup", "Tan", "Tanh", "Taps", "TensorScatter", "Threshold", "ThresholdedRelu", "Tile",
    "TopK", "TrailingNormalization", "TrainingBatchNormalization", "Transpose", "Trilu", "Unary", "Unique",
    "Unsqueeze", "Variadic", "View", "WarpAffine", "Where", "WindowAxis", "Xor",
]
