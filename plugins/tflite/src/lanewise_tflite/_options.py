"""The option tables of builtin operators. Fields are in the schema's order, with the schema's defaults."""

from __future__ import annotations

from typing import ClassVar, TypeAlias

from lanewise_tflite._table import BOOL, BYTE, FLOAT, INT, LONG, Table

Enum: TypeAlias = int  # One byte.
Long: TypeAlias = int
Ints: TypeAlias = tuple[int, ...]
Longs: TypeAlias = tuple[int, ...]
Floats: TypeAlias = tuple[float, ...]

_SCALARS = {"bool": BOOL, "Enum": BYTE, "int": INT, "Long": LONG, "float": FLOAT}
_VECTORS = {"Ints": INT, "Longs": LONG, "Floats": FLOAT}


class Options:
    """A subclass gives its codes in the union BuiltinOptions, or negated ones in BuiltinOptions2."""

    _by_code: ClassVar[dict[int, type[Options]]] = {}

    def __init_subclass__(cls, *, codes: tuple[int, ...]) -> None:
        cls._by_code.update(dict.fromkeys(codes, cls))

    @classmethod
    def parse(cls, code: int, table: Table | None) -> Options | None:
        if table is None or code not in cls._by_code:
            return None
        options = cls._by_code[code]()
        for slot, (name, kind) in enumerate(type(options).__annotations__.items()):
            if kind in _SCALARS:
                setattr(options, name, table.scalar(slot, _SCALARS[kind], getattr(options, name)))
            else:
                setattr(
                    options, name, table.text(slot) if kind == "str" else table.numbers(slot, _VECTORS[kind])
                )
        return options


class Activated(Options, codes=(11, 12, 21, 28, 29)):  # Add, L2Norm, Mul, Sub and Div.
    activation: Enum = 0


class Conv2D(Options, codes=(1,)):
    padding: Enum = 0
    stride_w: int = 0
    stride_h: int = 0
    activation: Enum = 0
    dilation_w: int = 1
    dilation_h: int = 1


class DepthwiseConv2D(Options, codes=(2,)):
    padding: Enum = 0
    stride_w: int = 0
    stride_h: int = 0
    depth_multiplier: int = 0
    activation: Enum = 0
    dilation_w: int = 1
    dilation_h: int = 1


class Conv3D(Options, codes=(106,)):
    padding: Enum = 0
    stride_d: int = 0
    stride_w: int = 0
    stride_h: int = 0
    activation: Enum = 0
    dilation_d: int = 1
    dilation_w: int = 1
    dilation_h: int = 1


class TransposeConv(Options, codes=(49,)):
    padding: Enum = 0
    stride_w: int = 0
    stride_h: int = 0
    activation: Enum = 0


class Pool2D(Options, codes=(5,)):
    padding: Enum = 0
    stride_w: int = 0
    stride_h: int = 0
    filter_w: int = 0
    filter_h: int = 0
    activation: Enum = 0


class FullyConnected(Options, codes=(8,)):
    activation: Enum = 0
    weights_format: Enum = 0
    keep_num_dims: bool = False
    asymmetric_quantize_inputs: bool = False


class BatchMatMul(Options, codes=(101,)):
    adj_x: bool = False
    adj_y: bool = False
    asymmetric_quantize_inputs: bool = False


class Softmax(Options, codes=(9,)):
    beta: float = 0.0


class LeakyRelu(Options, codes=(75,)):
    alpha: float = 0.0


class Gelu(Options, codes=(116,)):
    approximate: bool = False


class LocalResponseNormalization(Options, codes=(13,)):
    radius: int = 0
    bias: float = 0.0
    alpha: float = 0.0
    beta: float = 0.0


class FakeQuant(Options, codes=(58,)):
    min: float = 0.0
    max: float = 0.0
    num_bits: int = 0
    narrow_range: bool = False


class ResizeBilinear(Options, codes=(15,)):
    deprecated_height: int = 0
    deprecated_width: int = 0
    align_corners: bool = False
    half_pixel_centers: bool = False


class ResizeNearest(Options, codes=(74,)):
    align_corners: bool = False
    half_pixel_centers: bool = False


class Blocks(Options, codes=(19, 94)):  # SpaceToDepth and DepthToSpace.
    block_size: int = 0


class Bucketize(Options, codes=(115,)):
    boundaries: Floats = ()


class Reducer(Options, codes=(27,)):
    keep_dims: bool = False


class Cumsum(Options, codes=(102,)):
    exclusive: bool = False
    reverse: bool = False


class Concatenation(Options, codes=(10,)):
    axis: int = 0
    activation: Enum = 0


class Pack(Options, codes=(59, 64)):  # Unpack too.
    count: int = 0
    axis: int = 0


class Reshape(Options, codes=(17,)):
    new_shape: Ints = ()


class Squeeze(Options, codes=(30,)):
    axes: Ints = ()


class StridedSlice(Options, codes=(32,)):
    begin_mask: int = 0
    end_mask: int = 0
    ellipsis_mask: int = 0
    new_axis_mask: int = 0
    shrink_axis_mask: int = 0
    offset: bool = False


class MirrorPad(Options, codes=(77,)):
    symmetric: bool = False


class Gather(Options, codes=(23,)):
    axis: int = 0
    batch_dims: int = 0


class OneHot(Options, codes=(61,)):
    axis: int = 0


class ReverseSequence(Options, codes=(87,)):
    time_axis: int = 0
    batch_axis: int = 0


class Svdf(Options, codes=(6,)):
    rank: int = 0
    activation: Enum = 0


class Rnn(Options, codes=(7,)):
    activation: Enum = 0


class SequenceRnn(Options, codes=(31,)):
    time_major: bool = False
    activation: Enum = 0


class BidirectionalRnn(Options, codes=(70,)):
    time_major: bool = False
    activation: Enum = 0
    merge_outputs: bool = False


class Lstm(Options, codes=(14,)):
    activation: Enum = 0
    cell_clip: float = 0.0
    projection_clip: float = 0.0
    kernel_type: Enum = 0


class SequenceLstm(Options, codes=(71,)):
    activation: Enum = 0
    cell_clip: float = 0.0
    projection_clip: float = 0.0
    time_major: bool = False
    asymmetric_quantize_inputs: bool = False
    diagonal_recurrent_tensors: bool = False


class BidirectionalLstm(Options, codes=(69,)):
    activation: Enum = 0
    cell_clip: float = 0.0
    projection_clip: float = 0.0
    merge_outputs: bool = False
    time_major: bool = True


class Case(Options, codes=(-23,)):
    subgraphs: Ints = ()


class If(Options, codes=(92,)):
    then_subgraph: int = 0
    else_subgraph: int = 0


class While(Options, codes=(93,)):
    condition_subgraph: int = 0
    body_subgraph: int = 0


class CallOnce(Options, codes=(103,)):
    subgraph: int = 0


class Composite(Options, codes=(-21,)):
    name: str = ""
    decomposition_subgraph: int = 0


class VarHandle(Options, codes=(111,)):
    container: str = ""
    shared_name: str = ""


class ReduceWindow(Options, codes=(-20,)):
    function: int = 0


class HloReduceWindow(Options, codes=(-13,)):
    window: Longs = ()
    strides: Longs = ()
    base_dilations: Longs = ()
    dilations: Longs = ()
    padding: Longs = ()
    body_subgraph: int = 0


class HloPad(Options, codes=(-10,)):
    low: Longs = ()
    high: Longs = ()
    interior: Longs = ()


class HloGather(Options, codes=(-16,)):
    window_axes: Longs = ()  # Of the result.
    collapsed_axes: Longs = ()
    index_axes: Longs = ()
    index_vector_axis: Long = 0
    window: Longs = ()


class HloScatter(Options, codes=(-7,)):
    indices_are_sorted: bool = False
    window_axes: Longs = ()  # Of the updates.
    inserted_axes: Longs = ()
    index_axes: Longs = ()
    index_vector_axis: Long = 0
    unique_indices: bool = False
    update_subgraph: int = 0
