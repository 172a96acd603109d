"""What all of the backend's kernels share: their table, common refusals and base classes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from lanewise.plugin import (
    Call,
    DType,
    Fused,
    Kernel,
    KernelTable,
    Needs,
    Node,
    Op,
    Operand,
    Value,
    max_size,
)
from lanewise_cl._device import Device
from lanewise_cl._epilogue import Epilogue
from lanewise_cl._expressions import Expressions, is_scalar
from lanewise_cl._launch import Launch, ceil_div, view

_SCRATCH_ALIGNMENT_BYTES = 128
_MAX_FUSED_INPUTS = 12  # Each takes several arguments, and a kernel may count on only 1,024 bytes of them.

OpT = TypeVar("OpT", bound=Op, covariant=True)


def refuses_quantized(node: Node[Op], device: Device) -> str | None:
    is_quantized = any(value.quantization for value in (*node.present_inputs, *node.outputs))
    return f"quantised {node.op.name} is not implemented" if is_quantized else None


# Each is a kernel's class, or a function that chooses one by the node's concrete shapes. Where that
# gives None, core runs the operator's expansion.
KERNELS = KernelTable[Callable[[Node[Op], Device], "DeviceKernel[Op] | None"]](refuses=refuses_quantized)
implements = KERNELS.implements


def refuses_channel_scales(*values: Value) -> str | None:
    has_many = any(value.quantization and value.quantization.axis is not None for value in values)
    return "it takes one scale for a tensor, not one for each channel" if has_many else None


def refuses_non_float(node: Node[Op], device: Device) -> str | None:
    """For kernels that compute in float32, which holds quantised values of up to 16 bits exactly."""
    x = node.inputs[0]
    if x.real_dtype.kind != "f" or (x.quantization and x.dtype.itemsize > 2):
        return f"{node.op.name} of {x.element} is not implemented"
    return refuses_channel_scales(*node.present_inputs, node.output)


def fuses_chain(node: Node[Fused], device: Device) -> bool:
    """The `fuses` of a `FusingKernel`. The new link may be a view, about which no backend was asked."""
    link = node.op.unfused(node.inputs)[-1]
    return len(node.inputs) <= _MAX_FUSED_INPUTS and not KERNELS.refusal(link, device)


def unfused(node: Node[Op]) -> list[Node[Any]]:
    """The anchor and then each link. A node that is not `Fused` comes alone."""
    return node.op.unfused(node.inputs) if isinstance(node.op, Fused) else [node]


def outer_axes(value: Value) -> range:
    """All but the last: those on which an epilogue accepts gaps."""
    return range(value.rank - 1)


def common_gaps(uses: Iterable[tuple[Value, Iterable[int]]]) -> dict[Value, set[int]]:
    """`Needs.gaps`, from the axes on which each use of a value accepts a gap."""
    gaps: dict[Value, set[int]] = {}
    for value, axes in uses:
        gaps.setdefault(value, set(axes)).intersection_update(axes)
    return gaps


class Scratch(NamedTuple):
    """A dense tensor in a call's scratch memory."""

    offset_bytes: int
    sizes: tuple[int, ...]
    dtype: DType

    def of(self, call: Call) -> Operand:
        assert call.scratch is not None
        first = self.offset_bytes // call.scratch.type.dtype.itemsize
        return view(call.scratch, self.sizes, first=first, dtype=self.dtype)


class DeviceKernel(Kernel, Generic[OpT]):
    """Runs a node as launches. Take storage types from a call's operands: the node does not show fp16."""

    def __init__(self, node: Node[OpT], device: Device) -> None:
        self.node = node
        self.device = device
        self.scratch_bytes = 0
        self.absorbed = {index for index in node.op.shape_inputs if index < len(node.inputs)}

    def reserve(self, sizes: Sequence[int], dtype: DType) -> Scratch:
        """Ask for scratch memory, before `configure`."""
        scratch = Scratch(self.scratch_bytes, tuple(sizes), dtype)
        lines = ceil_div(max_size(math.prod(sizes), 1) * dtype.itemsize, _SCRATCH_ALIGNMENT_BYTES)
        self.scratch_bytes += lines * _SCRATCH_ALIGNMENT_BYTES
        return scratch

    def configure(self) -> Needs:
        return Needs(scratch_bytes=self.scratch_bytes, absorbed=self.absorbed)

    def launches(self, call: Call) -> Iterable[Launch]:
        """What to enqueue, in order. Called when the operands have their places, and not for each run."""
        raise NotImplementedError


class FusingKernel(DeviceKernel[OpT]):
    """Stores through an epilogue, which can run a chain of pointwise operators on each result first.

    `whole` is the node as given, perhaps `Fused`. `node` is its anchor, and `links` are the nodes after that.
    """

    def __init__(self, node: Node[Op], device: Device) -> None:
        nodes = unfused(node)
        super().__init__(nodes[0], device)
        self.whole, self._result = node, nodes[-1].output
        self.links: list[Node[Op]] = nodes[1:]
        self.absorb_scalars(len(self.node.inputs))

    def absorb_scalars(self, first: int) -> None:
        inputs = enumerate(self.whole.inputs[first:], first)
        self.absorbed.update(index for index, value in inputs if value and is_scalar(value))

    def needs_with_pixel_gaps(self) -> Needs:
        """For a kernel that reads its first input at any stride between pixels, or between rows of a matrix.

        That input, and the operands of the links, may then be parts of a Concat or a Split.
        """
        x, *others = self.node.present_inputs
        linked = [*filter(None, self.whole.inputs[len(self.node.inputs) :]), self.whole.output]
        uses = [
            (x, outer_axes(x)[-1:]),
            *((it, ()) for it in others),
            *((it, outer_axes(it)) for it in linked),
        ]
        return Needs(scratch_bytes=self.scratch_bytes, absorbed=self.absorbed, gaps=common_gaps(uses))

    def configure(self) -> Needs:
        """An epilogue stores at any strides, so a Concat of results copies nothing."""
        gaps = {self.whole.output: outer_axes(self.whole.output)}
        return Needs(scratch_bytes=self.scratch_bytes, absorbed=self.absorbed, gaps=gaps)

    def begin(self, call: Call, epilogue: Epilogue) -> Expressions:
        pairs = zip(self.whole.inputs, call.inputs, strict=True)
        return Expressions(epilogue, {value: at for value, at in pairs if at is not None}, self._result)

    def finish(self, call: Call, values: Expressions) -> Epilogue:
        """Apply the links to the anchor's output, which `values` has been given, and store the result."""
        for link in self.links:
            values.apply(link)
        values.epilogue.store(call.outputs[0], values.stored(self._result))
        return values.epilogue
