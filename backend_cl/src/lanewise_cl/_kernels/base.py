"""What all of the backend's kernels share."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, NamedTuple, TypeVar

from lanewise.plugin import Call, DType, Fused, Kernel, Needs, Node, Operand, Value
from lanewise_cl._device import Device
from lanewise_cl._epilogue import Epilogue
from lanewise_cl._expressions import Expressions, is_scalar
from lanewise_cl._launch import Launch, ceil_div, view

_SCRATCH_ALIGNMENT_BYTES = 128

KERNELS: dict[str, type[DeviceKernel]] = {}
KernelT = TypeVar("KernelT", bound="type[DeviceKernel]")


def lowers(*op_names: str) -> Callable[[KernelT], KernelT]:
    """Register the kernel for these operators."""

    def register(kernel: KernelT) -> KernelT:
        KERNELS.update(dict.fromkeys(op_names, kernel))
        return kernel

    return register


class Scratch(NamedTuple):
    """A dense tensor in a call's scratch memory."""

    offset_bytes: int
    sizes: tuple[int, ...]
    dtype: DType

    def of(self, call: Call) -> Operand:
        assert call.scratch is not None
        return view(
            call.scratch,
            self.sizes,
            first=self.offset_bytes // call.scratch.type.dtype.itemsize,
            dtype=self.dtype,
        )


class DeviceKernel(Kernel):
    """A node as launches. Take storage types from a call's operands: with halves, the node's differ."""

    takes_quantized: ClassVar[bool] = False

    def __init__(self, node: Node[Any], device: Device) -> None:
        self.node = node
        self.device = device
        self.scratch_bytes = 0
        self.absorbed = {index for index in node.op.shape_inputs if index < len(node.inputs)}

    @classmethod
    def refusal(cls, node: Node[Any]) -> str | None:
        """Why the kernel cannot run `node`, whose shapes may be symbolic and whose dtypes OpenCL has."""
        return None

    @classmethod
    def create(cls, node: Node[Any], device: Device) -> DeviceKernel:
        """The kernel for `node`, which at these shapes may be of another class."""
        return cls(node, device)

    def reserve(self, sizes: Sequence[int], dtype: DType) -> Scratch:
        """Ask for scratch memory, before `configure`."""
        scratch = Scratch(self.scratch_bytes, tuple(sizes), dtype)
        lines = ceil_div(max(math.prod(sizes), 1) * dtype.itemsize, _SCRATCH_ALIGNMENT_BYTES)
        self.scratch_bytes += lines * _SCRATCH_ALIGNMENT_BYTES
        return scratch

    def configure(self) -> Needs:
        return Needs(scratch_bytes=self.scratch_bytes, absorbed=self.absorbed)

    def launches(self, call: Call) -> Iterable[Launch]:
        """What to enqueue, in order. Called when the operands have their places, and not for each run."""
        raise NotImplementedError


class FusingKernel(DeviceKernel):
    """Stores through an epilogue, and so takes a chain of pointwise operators along. `node` is the anchor."""

    def __init__(self, node: Node[Any], device: Device) -> None:
        anchor, *self.links = node.op.unfused(node.inputs) if isinstance(node.op, Fused) else [node]
        super().__init__(anchor, device)
        self.whole = node
        first_linked = node.op.anchor_inputs if isinstance(node.op, Fused) else len(node.inputs)
        self.absorb_scalars(first_linked)

    def absorb_scalars(self, first: int) -> None:
        inputs = enumerate(self.whole.inputs[first:], first)
        self.absorbed.update(index for index, value in inputs if value and is_scalar(value))

    def gaps(self) -> dict[Value, Sequence[int]]:
        """An epilogue stores at any strides, so a Concat of results copies nothing."""
        return {self.whole.output: range(self.whole.output.rank - 1)}

    def configure(self) -> Needs:
        return Needs(scratch_bytes=self.scratch_bytes, absorbed=self.absorbed, gaps=self.gaps())

    def begin(self, call: Call, epilogue: Epilogue) -> Expressions:
        pairs = zip(self.whole.inputs, call.inputs, strict=True)
        return Expressions(epilogue, {value: at for value, at in pairs if at is not None}, self._result)

    def finish(self, call: Call, values: Expressions) -> Epilogue:
        """Apply the links to the anchor's output, which `values` has been given, and store the result."""
        for link in self.links:
            values.apply(link)
        values.epilogue.store(call.outputs[0], values.stored(self._result))
        return values.epilogue

    @property
    def _result(self) -> Value:
        return (self.links[-1] if self.links else self.node).output
