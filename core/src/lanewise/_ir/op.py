"""The base of every operator."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from lanewise._ir import registry
from lanewise._ir.record import Record, replace
from lanewise._ir.types import Dim, DType, Element, Shape
from lanewise._ir.value import Value

if TYPE_CHECKING:
    from lanewise._ir.graph import Node, Program


class Op(Record):
    """What a node computes. A subclass's name is the operator's, and its fields are the attributes.

    A subclass with fields is a frozen dataclass, and its fields are hashable. One that states its `domain`
    needs no decorator for that. The inputs are the parameters of `infer_shapes`; an optional one defaults to
    None. The `infer_` methods raise `ModelError` on bad operands.

    On quantised operands every operator means: dequantise, compute in float32 with products of two
    quantised operands summed exactly, and quantise each output whose type is quantised.
    """

    __signature__ = None  # As in release 0.1.0, `inspect` shows a constructor that takes any arguments.
    name: ClassVar[str] = "Op"
    full_name: ClassVar[str] = "Op"
    """What identifies the operator: "Relu" for a built-in one, and "com.example.Relu" for a custom one.

    A custom one that names no domain has "*" in its place. Choose kernels by class or by this.
    """
    _definition: ClassVar[registry.Definition]
    _kinds: ClassVar[tuple[type[Op], ...]] = ()  # What `is_a` takes it for, the most specific first.
    shape_inputs: ClassVar[tuple[int, ...]] = ()
    """The inputs whose contents decide the output shapes. They are constants when a kernel is made."""
    sized_by_data: ClassVar[bool] = False
    """Output shapes are known only after running, as for NonZero."""
    reads_only_shapes: ClassVar[bool] = False
    """The result follows from the inputs' shapes alone, through `infer_dims`."""
    moves_data: ClassVar[bool] = False
    """Only picks or rearranges elements of its first input, so quantisation passes through."""
    has_result_size: ClassVar[bool] = False
    """Its attribute `size` is the height and width of its result, and may change from call to call."""
    optional_outputs: ClassVar[bool] = False
    """A node may leave out trailing outputs after the first."""
    is_random: ClassVar[bool] = False
    """Never folded or merged."""
    is_heavy: ClassVar[bool] = False
    """Worth a `FallbackWarning` when it lands on the reference backend, however small its tensors."""
    _is_placed_in_parts: ClassVar[bool] = False
    """Each node of its expansion goes to the first backend that can run it, even if a later one runs all."""

    def __init_subclass__(
        cls,
        *,
        domain: str | registry.BuiltInDomain = registry.ANY_DOMAIN,
        register: bool = True,
        kw_only: bool = False,
    ) -> None:
        """A class with no `domain` serves a node of its name in any domain, unless that node is standard.

        A plugin's abstract bases and private operators pass `register=False`: no file can name them.
        """
        super().__init_subclass__(has_fields=domain != registry.ANY_DOMAIN, kw_only=kw_only)
        # `dataclass(slots=True)` makes the class a second time, with its attributes but not its keywords.
        cls._definition = vars(cls).get("_definition") or registry.Definition(repr(cls), domain, register)
        cls.name = vars(cls).get("name", cls.__name__)
        cls.full_name = registry.full_name(cls.name, cls._definition.domain)
        traits = [it for it in cls.__mro__[1:] if issubclass(it, Op) and not registry.is_built_in(it)]
        cls._kinds = (cls, *traits)
        registry.define(cls)

    def infer_shapes(self, *inputs: Any, **_: Any) -> Sequence[Shape | None]:
        """The shape of each output, given the input `Value`s.

        Runs on symbolic shapes, whose sizes may be names or None, and again on concrete ones, where it must
        give ints. It refuses no name or None, and gives a name only where the size is surely that one. If
        it lets `Unknown` escape, every output has unknown rank for now.
        """
        raise NotImplementedError

    def infer_dtypes(self, *dtypes: Any, **_: Any) -> Sequence[DType]:
        """The dtype of each output, given each input's `real_dtype`. The last stands for any further."""
        return [dtypes[0]]

    def infer_elements(self, inputs: Sequence[Value | None]) -> Sequence[Element]:
        """`infer_dtypes`, with quantisation. Only operators that set quantisation override this."""
        dtypes = self.infer_dtypes(*(value and value.real_dtype for value in inputs))
        kept = inputs[0].quantization if self.moves_data and inputs[0] else None
        if kept is None or kept.axis is not None:
            return dtypes
        data = (value for value in inputs if value and value.real_dtype == dtypes[0])
        return [kept, *dtypes[1:]] if all(value.element == kept for value in data) else dtypes

    def broadcast_inputs(self, inputs: Sequence[Value | None]) -> Sequence[int]:
        """The positions of the inputs that NumPy's rules broadcast to the output's shape."""
        return ()

    def infer_dims(self, *inputs: Any, **_: Any) -> Sequence[Dim] | None:
        """The elements of a short integer result of rank 0 or 1, from the inputs' `dims()`, if known."""
        return None

    def is_view(self, *inputs: Any, **_: Any) -> bool:
        """Whether the one output has the first input's bytes in the same order. Then no kernel is made."""
        return False

    def expand(self, *arguments: Any, **_: Any) -> Sequence[Value] | None:
        """Given a `Builder` and the inputs, spell this operator in simpler ones and return the outputs."""
        return None

    def flops(self, node: Node[Op]) -> int:
        """Arithmetic operations at concrete shapes, for profiles. A multiply-add counts two."""
        return 0 if self.moves_data else math.prod(node.outputs[0].sizes)

    def with_result_size(self, size: Shape) -> Op:
        """This operator with another `size`. Only for one that `has_result_size`."""
        changes: dict[str, Any] = {"size": size}
        return replace(self, **changes)

    def bodies(self) -> dict[str, Program]:
        """The attributes that hold subgraphs, by field name."""
        return {}

    def parts(self) -> Sequence[Op]:
        """The ordinary operators that this one stands for, the main one first, for `explain`."""
        return [self]


class Pointwise(Op, domain=registry.TRAIT):
    """Each output element depends only on the input elements at its own, broadcast, position."""

    def broadcast_inputs(self, inputs: Sequence[Value | None]) -> Sequence[int]:
        """All of them."""
        return range(len(inputs))


class Spatial(Op, domain=registry.TRAIT, kw_only=True):
    """The first input and output are `(batch, channels, *spatial)`, or `(batch, *spatial, channels)` with
    `channels_last`. Other operands, such as weights, keep ONNX's layout either way.
    """

    channels_last: bool = False

    def split_shape(self, shape: Shape) -> tuple[Dim, Dim, Shape]:
        """The batch, the channels and the spatial dimensions."""
        if self.channels_last:
            return shape[0], shape[-1], shape[1:-1]
        return shape[0], shape[1], shape[2:]

    def join_shape(self, batch: Dim, channels: Dim, spatial: Sequence[Dim]) -> Shape:
        """The inverse of `split_shape`."""
        return (batch, *spatial, channels) if self.channels_last else (batch, channels, *spatial)
