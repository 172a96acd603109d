"""Every operator by name, such as `operators.Conv`.

Each module here holds one family of operators, except for these: `base`, `checks`, `geometry` and `heads` are
what the families share, and `composite` and `fused` wrap other operators.

A family is imported when one of its names is first used, since all of them take longer than a small model
takes to load.
"""

import sys as _sys
import typing as _typing

from lanewise._ir.op import Op as Op
from lanewise._ir.registry import BUILT_IN as _BUILT_IN
from lanewise._ir.registry import find as find
from lanewise._ir.registry import names as names

if not _typing.TYPE_CHECKING:  # A checker would take any name for granted.

    def __getattr__(name):
        if name not in _BUILT_IN.modules:
            raise AttributeError(f"there is no operator called {name!r}")
        globals()[name] = _BUILT_IN.class_called(name)
        return globals()[name]


def _list_families(**families: str) -> list[str]:
    """Tell the registry where each class is, and return their names."""
    for family, listed in families.items():
        _BUILT_IN.modules.update(dict.fromkeys(listed.split(), f"{__name__}.{family}"))
    return sorted(_BUILT_IN.modules)


# A pickle from release 0.1.0 names an operator by the module that held it then.
for _former in ("algebra", "image_geometry", "rare_activation", "rare_normalize", "rare_pooling"):
    _sys.modules[f"{__name__}.{_former}"] = _sys.modules[__name__]

# Generated from here on by `python -m scripts.generate`. Do not edit.
# fmt: off
# ruff: noqa: E402, I001, RUF022, RUF100
if _typing.TYPE_CHECKING:
    from .activation import (
        Celu as Celu, Clip as Clip, Elu as Elu, Gelu as Gelu, HardSigmoid as HardSigmoid,
        HardSwish as HardSwish, LeakyRelu as LeakyRelu, Mish as Mish, PRelu as PRelu, Relu as Relu,
        Selu as Selu, Shrink as Shrink, Sigmoid as Sigmoid, Softplus as Softplus, Softsign as Softsign,
        Swish as Swish, ThresholdedRelu as ThresholdedRelu,
    )
    from .attention import (Attention as Attention, FusedAttention as FusedAttention)
    from .bits import (
        BitCast as BitCast, BitShift as BitShift, Bitwise as Bitwise, BitwiseAnd as BitwiseAnd,
        BitwiseNot as BitwiseNot, BitwiseOr as BitwiseOr, BitwiseXor as BitwiseXor,
    )
    from .blocks import (
        BlockMove as BlockMove, Col2Im as Col2Im, DepthToSpace as DepthToSpace, SpaceToDepth as SpaceToDepth,
    )
    from .composite import (Composite as Composite, Subgraph as Subgraph)
    from .control import (If as If, Loop as Loop, Scan as Scan)
    from .convolution import (Conv as Conv, ConvTranspose as ConvTranspose, Convolution as Convolution)
    from .decoder import (
        FusedDecoderAttention as FusedDecoderAttention, GroupQueryAttention as GroupQueryAttention,
    )
    from .detection import (
        DetectionPostProcess as DetectionPostProcess, NonMaxSuppression as NonMaxSuppression,
        SuppressBoxes as SuppressBoxes,
    )
    from .elementwise import (
        Abs as Abs, Acos as Acos, Acosh as Acosh, Add as Add, And as And, Arithmetic as Arithmetic,
        Asin as Asin, Asinh as Asinh, Atan as Atan, Atanh as Atanh, Binary as Binary, Cast as Cast,
        Ceil as Ceil, Comparison as Comparison, Cos as Cos, Cosh as Cosh, Div as Div, Equal as Equal,
        Erf as Erf, Exp as Exp, Expm1 as Expm1, FloatUnary as FloatUnary, Floor as Floor, Greater as Greater,
        GreaterOrEqual as GreaterOrEqual, IsInf as IsInf, IsNaN as IsNaN, Less as Less,
        LessOrEqual as LessOrEqual, Log as Log, Log1p as Log1p, Logical as Logical, Max as Max, Mean as Mean,
        Min as Min, Mod as Mod, Mul as Mul, Neg as Neg, Not as Not, Or as Or, Pow as Pow,
        Reciprocal as Reciprocal, Round as Round, Sign as Sign, Sin as Sin, Sinh as Sinh, Sqrt as Sqrt,
        Sub as Sub, Sum as Sum, Tan as Tan, Tanh as Tanh, Unary as Unary, Variadic as Variadic,
        Where as Where, Xor as Xor,
    )
    from .fixed_point import (
        FixedPoint as FixedPoint, IntegerLSTM as IntegerLSTM, IntegerSVDF as IntegerSVDF,
        IntegerSoftmax as IntegerSoftmax,
    )
    from .fused import (Fused as Fused, Link as Link)
    from .geometry import (Geometry as Geometry, Sliding as Sliding, WindowAxis as WindowAxis)
    from .image import (
        AbsDiff as AbsDiff, Bordered as Bordered, ImageOp as ImageOp, Magnitude as Magnitude,
        SizedStencil as SizedStencil, Stencil as Stencil, TableLookup as TableLookup, Threshold as Threshold,
    )
    from .image_color import (
        Component as Component, ConvertColor as ConvertColor, Decoding as Decoding, Demosaic as Demosaic,
    )
    from .image_components import (ConnectedComponents as ConnectedComponents)
    from .image_corners import (
        HarrisCorners as HarrisCorners, HarrisResponse as HarrisResponse, SelectCorners as SelectCorners,
        SuppressNonMaxima as SuppressNonMaxima,
    )
    from .image_edges import (Canny as Canny, EdgePeaks as EdgePeaks, TraceEdges as TraceEdges)
    from .image_fast import (
        FastCorners as FastCorners, RingContrast as RingContrast, StrictMaxima as StrictMaxima,
    )
    from .image_filters import (
        BoxBlur as BoxBlur, Convolve as Convolve, FilterTerms as FilterTerms, GaussianBlur as GaussianBlur,
        Gradient as Gradient, LinearFilter as LinearFilter, Scharr as Scharr, Sobel as Sobel,
    )
    from .image_flow import (
        LucasKanade as LucasKanade, OpticalFlow as OpticalFlow, TrackPoints as TrackPoints,
    )
    from .image_hog import (
        Hog as Hog, HogDetect as HogDetect, SelectWindows as SelectWindows, WindowScores as WindowScores,
    )
    from .image_matrices import (
        AffineInverses as AffineInverses, InverseMatrices as InverseMatrices, InvertAffine as InvertAffine,
        InvertBoxes as InvertBoxes, InvertPerspective as InvertPerspective,
    )
    from .image_pointwise import (
        AddWeighted as AddWeighted, HsvConversion as HsvConversion, HsvToRgb as HsvToRgb, Phase as Phase,
        RgbToHsv as RgbToHsv,
    )
    from .image_pyramids import (
        BetweenLevels as BetweenLevels, CollapseLevel as CollapseLevel, LaplacianLevel as LaplacianLevel,
        PyramidDown as PyramidDown, PyramidUp as PyramidUp, PyramidUpTo as PyramidUpTo,
        Upsampling as Upsampling,
    )
    from .image_ranks import (
        Dilate as Dilate, Erode as Erode, Median as Median, RankFilter as RankFilter,
        ShapedRank as ShapedRank,
    )
    from .image_resize import (
        ImageTaps as ImageTaps, Letterbox as Letterbox, ResizeImage as ResizeImage, Rotate90 as Rotate90,
        SizedLike as SizedLike,
    )
    from .image_statistics import (
        EqualizingTable as EqualizingTable, Histogram as Histogram, Integral as Integral, MeanStd as MeanStd,
        MinMaxLocation as MinMaxLocation,
    )
    from .image_warp import (
        Remap as Remap, Warp as Warp, WarpAffine as WarpAffine, WarpPerspective as WarpPerspective,
    )
    from .indexing import (
        Gather as Gather, GatherElements as GatherElements, GatherND as GatherND, Lookup as Lookup,
        NonZero as NonZero, Scatter as Scatter, ScatterElements as ScatterElements, ScatterND as ScatterND,
    )
    from .integer import (
        ConvInteger as ConvInteger, Dynamic as Dynamic, DynamicConv as DynamicConv,
        DynamicMatMul as DynamicMatMul, IntegerAveragePool as IntegerAveragePool,
        MatMulInteger as MatMulInteger, QLinearConv as QLinearConv, QLinearMatMul as QLinearMatMul,
    )
    from .matrix import (Det as Det, Einsum as Einsum, Gemm as Gemm, MatMul as MatMul)
    from .movement import (Concat as Concat, Pad as Pad, Picked as Picked, Slice as Slice, Split as Split)
    from .nbits import (
        DequantizeNBits as DequantizeNBits, GatherNBits as GatherNBits, MatMulNBits as MatMulNBits,
        NBits as NBits,
    )
    from .normalize import (
        AlongAxis as AlongAxis, BatchNormalization as BatchNormalization,
        GroupNormalization as GroupNormalization, Hardmax as Hardmax, ImageScaler as ImageScaler,
        InstanceNormalization as InstanceNormalization, LRN as LRN, LayerNormalization as LayerNormalization,
        LogSoftmax as LogSoftmax, LpNormalization as LpNormalization, RMSNormalization as RMSNormalization,
        Softmax as Softmax, TrailingNormalization as TrailingNormalization,
        TrainingBatchNormalization as TrainingBatchNormalization,
    )
    from .pooling import (
        AveragePool as AveragePool, GlobalAveragePool as GlobalAveragePool, GlobalLpPool as GlobalLpPool,
        GlobalMaxPool as GlobalMaxPool, GlobalPool as GlobalPool, LpPool as LpPool, MaxPool as MaxPool,
        MaxUnpool as MaxUnpool, Pool as Pool,
    )
    from .quantize import (
        Dequantize as Dequantize, DequantizeLinear as DequantizeLinear,
        DynamicQuantizeLinear as DynamicQuantizeLinear, Quantize as Quantize,
        QuantizeLinear as QuantizeLinear, QuantizedLookup as QuantizedLookup,
    )
    from .random import (
        Bernoulli as Bernoulli, Dropout as Dropout, Multinomial as Multinomial, RandomLike as RandomLike,
        RandomNormal as RandomNormal, RandomNormalLike as RandomNormalLike, RandomOfShape as RandomOfShape,
        RandomUniform as RandomUniform, RandomUniformLike as RandomUniformLike,
    )
    from .recurrent import (
        GRU as GRU, GateFunction as GateFunction, LSTM as LSTM, RNN as RNN, Recurrent as Recurrent,
    )
    from .reduce import (
        ArgExtreme as ArgExtreme, ArgMax as ArgMax, ArgMin as ArgMin, CumProd as CumProd, CumSum as CumSum,
        Cumulative as Cumulative, Extreme as Extreme, Reduce as Reduce, ReduceL1 as ReduceL1,
        ReduceL2 as ReduceL2, ReduceLogSum as ReduceLogSum, ReduceLogSumExp as ReduceLogSumExp,
        ReduceMax as ReduceMax, ReduceMean as ReduceMean, ReduceMin as ReduceMin, ReduceProd as ReduceProd,
        ReduceSum as ReduceSum, ReduceSumSquare as ReduceSumSquare, SumOfTerms as SumOfTerms,
    )
    from .resize import (Resize as Resize, Taps as Taps)
    from .rotary import (FusedRotation as FusedRotation, RotaryEmbedding as RotaryEmbedding)
    from .sampling import (
        AffineGrid as AffineGrid, DeformConv as DeformConv, GridSample as GridSample,
        MaxRoiPool as MaxRoiPool, RoiAlign as RoiAlign,
    )
    from .selection import (
        Compress as Compress, DynamicUpdateSlice as DynamicUpdateSlice, EyeLike as EyeLike, OneHot as OneHot,
        ReverseSequence as ReverseSequence, TensorScatter as TensorScatter, TopK as TopK, Trilu as Trilu,
        Unique as Unique,
    )
    from .shape import (
        ConstantOfShape as ConstantOfShape, Expand as Expand, Flatten as Flatten, Identity as Identity,
        Range as Range, Reshape as Reshape, Shape as Shape, Size as Size, Squeeze as Squeeze, Tile as Tile,
        Transpose as Transpose, Unsqueeze as Unsqueeze, View as View,
    )
    from .spectral import (
        BlackmanWindow as BlackmanWindow, CosineWindow as CosineWindow, DFT as DFT,
        HammingWindow as HammingWindow, HannWindow as HannWindow, MelWeightMatrix as MelWeightMatrix,
        STFT as STFT,
    )
    from .structural import (Checked as Checked, Reinterpret as Reinterpret, Sizes as Sizes)

_NAMES = _list_families(
    activation="Celu Clip Elu Gelu HardSigmoid HardSwish LeakyRelu Mish PRelu Relu Selu Shrink Sigmoid "
        "Softplus Softsign Swish ThresholdedRelu",
    attention="Attention FusedAttention",
    bits="BitCast BitShift Bitwise BitwiseAnd BitwiseNot BitwiseOr BitwiseXor",
    blocks="BlockMove Col2Im DepthToSpace SpaceToDepth",
    composite="Composite Subgraph",
    control="If Loop Scan",
    convolution="Conv ConvTranspose Convolution",
    decoder="FusedDecoderAttention GroupQueryAttention",
    detection="DetectionPostProcess NonMaxSuppression SuppressBoxes",
    elementwise="Abs Acos Acosh Add And Arithmetic Asin Asinh Atan Atanh Binary Cast Ceil Comparison Cos "
        "Cosh Div Equal Erf Exp Expm1 FloatUnary Floor Greater GreaterOrEqual IsInf IsNaN Less "
        "LessOrEqual Log Log1p Logical Max Mean Min Mod Mul Neg Not Or Pow Reciprocal Round Sign "
        "Sin Sinh Sqrt Sub Sum Tan Tanh Unary Variadic Where Xor",
    fixed_point="FixedPoint IntegerLSTM IntegerSVDF IntegerSoftmax",
    fused="Fused Link",
    geometry="Geometry Sliding WindowAxis",
    image="AbsDiff Bordered ImageOp Magnitude SizedStencil Stencil TableLookup Threshold",
    image_color="Component ConvertColor Decoding Demosaic",
    image_components="ConnectedComponents",
    image_corners="HarrisCorners HarrisResponse SelectCorners SuppressNonMaxima",
    image_edges="Canny EdgePeaks TraceEdges",
    image_fast="FastCorners RingContrast StrictMaxima",
    image_filters="BoxBlur Convolve FilterTerms GaussianBlur Gradient LinearFilter Scharr Sobel",
    image_flow="LucasKanade OpticalFlow TrackPoints",
    image_hog="Hog HogDetect SelectWindows WindowScores",
    image_matrices="AffineInverses InverseMatrices InvertAffine InvertBoxes InvertPerspective",
    image_pointwise="AddWeighted HsvConversion HsvToRgb Phase RgbToHsv",
    image_pyramids="BetweenLevels CollapseLevel LaplacianLevel PyramidDown PyramidUp PyramidUpTo "
        "Upsampling",
    image_ranks="Dilate Erode Median RankFilter ShapedRank",
    image_resize="ImageTaps Letterbox ResizeImage Rotate90 SizedLike",
    image_statistics="EqualizingTable Histogram Integral MeanStd MinMaxLocation",
    image_warp="Remap Warp WarpAffine WarpPerspective",
    indexing="Gather GatherElements GatherND Lookup NonZero Scatter ScatterElements ScatterND",
    integer="ConvInteger Dynamic DynamicConv DynamicMatMul IntegerAveragePool MatMulInteger QLinearConv "
        "QLinearMatMul",
    matrix="Det Einsum Gemm MatMul",
    movement="Concat Pad Picked Slice Split",
    nbits="DequantizeNBits GatherNBits MatMulNBits NBits",
    normalize="AlongAxis BatchNormalization GroupNormalization Hardmax ImageScaler InstanceNormalization "
        "LRN LayerNormalization LogSoftmax LpNormalization RMSNormalization Softmax "
        "TrailingNormalization TrainingBatchNormalization",
    pooling="AveragePool GlobalAveragePool GlobalLpPool GlobalMaxPool GlobalPool LpPool MaxPool MaxUnpool "
        "Pool",
    quantize="Dequantize DequantizeLinear DynamicQuantizeLinear Quantize QuantizeLinear QuantizedLookup",
    random="Bernoulli Dropout Multinomial RandomLike RandomNormal RandomNormalLike RandomOfShape "
        "RandomUniform RandomUniformLike",
    recurrent="GRU GateFunction LSTM RNN Recurrent",
    reduce="ArgExtreme ArgMax ArgMin CumProd CumSum Cumulative Extreme Reduce ReduceL1 ReduceL2 "
        "ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
        "ReduceSumSquare SumOfTerms",
    resize="Resize Taps",
    rotary="FusedRotation RotaryEmbedding",
    sampling="AffineGrid DeformConv GridSample MaxRoiPool RoiAlign",
    selection="Compress DynamicUpdateSlice EyeLike OneHot ReverseSequence TensorScatter TopK Trilu Unique",
    shape="ConstantOfShape Expand Flatten Identity Range Reshape Shape Size Squeeze Tile Transpose "
        "Unsqueeze View",
    spectral="BlackmanWindow CosineWindow DFT HammingWindow HannWindow MelWeightMatrix STFT",
    structural="Checked Reinterpret Sizes",
)
