"""What GEMMs and convolutions share: their weights, and the way from sums to results."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from lanewise.plugin import Array, Call, Node, Op, Operand, Value, Weights, is_a
from lanewise.plugin import operators as ops
from lanewise_cl._device import Device
from lanewise_cl._epilogue import Epilogue
from lanewise_cl._expressions import Expressions, is_scalar, scale_of, zero_point_of
from lanewise_cl._kernels.base import FusingKernel, OpT, Scratch, refuses_channel_scales
from lanewise_cl._kernels.elementwise.elementwise import copy
from lanewise_cl._launch import Launch, input_of, transposed, view

_INT32, _FLOAT32 = np.dtype(np.int32), np.dtype(np.float32)


def refuses_factors(node: Node[Op], channel_axis: int | None) -> str | None:
    """Why the types of (x, weights, bias) do not suit. `channel_axis` is that of the weights' columns."""
    x, weights, bias = node.inputs[0].quantization, node.inputs[1].quantization, node.input(2)
    if not any(value.quantization for value in (*node.present_inputs, node.output)):
        return None if node.output.dtype.kind == "f" else "plain integers are not implemented"
    if x is None or weights is None or x.storage.itemsize > 1 or weights.storage.itemsize > 1:
        return "both factors must be quantised to eight bits, or neither"
    if x.axis is not None or weights.axis not in (None, channel_axis) or np.ptp(weights.zero_point):
        return "only the weights' scales may vary, and only by output channel"
    if bias and not _is_in_steps_of(bias, _product_scale(node)):
        return "the bias must be int32 with the scale of the products"
    return refuses_channel_scales(node.output)


def _product_scale(node: Node[Op]) -> Array:
    return scale_of(node.inputs[0]) * scale_of(node.inputs[1])


def _is_in_steps_of(bias: Value, scale: Array) -> bool:
    if bias.quantization is None or bias.dtype != _INT32 or np.any(bias.quantization.zero_point):
        return False
    return len(bias.type.shape or ()) <= 1 and np.allclose(scale_of(bias), scale, rtol=1e-5, atol=0)


class SummingKernel(FusingKernel[OpT]):
    """Its node's inputs are x, the weights and perhaps a bias. Its results are sums along the last axis."""

    def __init__(self, node: Node[Op], device: Device) -> None:
        super().__init__(node, device)
        self.quantized = self.node.inputs[0].quantization is not None
        self.zero_points = zero_point_of(self.node.inputs[0]), zero_point_of(self.node.inputs[1])
        self.format = "q8" if self.quantized else "f32"  # For the kernel's name.
        self.sum_dtype = _INT32 if self.quantized else _FLOAT32
        self._layout: tuple[tuple[int, ...], tuple[int, ...]] = ((), ())
        self.weights: Operand | Scratch | None = None

    def arrange_weights(self, sizes: Sequence[int], axes: Sequence[int]) -> None:
        """Ask for the weights reshaped to `sizes` and then transposed: once if constant, else in each run."""
        weights = self.node.inputs[1]
        self._layout = (tuple(sizes), tuple(axes))
        if weights.is_constant:
            self.absorbed.add(1)
        elif list(axes) != sorted(axes):
            self.weights = self.reserve([sizes[axis] for axis in axes], weights.dtype)

    def prepare(self, weights: Weights) -> None:
        source = self.node.inputs[1]
        if source.is_constant:
            sizes, axes = self._layout
            dtype = np.dtype(np.float16) if self.device.fp16 and source.dtype == _FLOAT32 else source.dtype
            self.weights = weights.packed(
                [source],
                f"cl {sizes} by {axes} as {dtype}",
                lambda array: np.ascontiguousarray(array.reshape(sizes).transpose(axes), dtype),
            )

    def launches(self, call: Call) -> Iterator[Launch]:
        weights = self.weights or input_of(call, 1)
        if isinstance(weights, Scratch):
            sizes, axes = self._layout
            yield copy(transposed(view(input_of(call, 1), sizes), axes), weights := weights.of(call))
        yield from self.sum_launches(call, input_of(call), weights)

    def sum_launches(self, call: Call, x: Operand, weights: Operand) -> Iterator[Launch]:
        raise NotImplementedError

    def epilogue(self, call: Call, row_axes: int, lanes: int) -> Epilogue:
        epilogue = Epilogue(self.node.output.sizes, row_axes, lanes, "int" if self.quantized else "float")
        values = self.begin(call, epilogue)
        if self.quantized:
            self._rescale(values)
            return self.finish(call, values)
        total = self._biased(call, values)
        if usual := self._residual_and_clamp(call, values, total):
            epilogue.store(call.outputs[0], usual)
            return epilogue
        values.set_real(self.node.output, total)
        return self.finish(call, values)

    def _biased(self, call: Call, values: Expressions) -> str:
        epilogue, (y,) = values.epilogue, call.outputs
        bias = call.inputs[2] if self.node.input(2) else None
        like_a_bias = view(y, y.type.sizes[-1:], dtype=self.node.output.dtype)
        return f"{epilogue.RESULT} + {epilogue.load(bias or like_a_bias, present=bias is not None)}"

    def _rescale(self, values: Expressions) -> None:
        epilogue, bias, y = values.epilogue, self.node.input(2), self.node.output
        factors = _product_scale(self.node) / scale_of(y)
        factor = f"{epilogue.table(np.broadcast_to(factors, epilogue.cols))}[col + lane]"
        scaled = f"(float)({epilogue.RESULT} + {values.stored(bias) if bias else 0}) * {factor}"
        values.set_steps(y, scaled)

    def _residual_and_clamp(self, call: Call, values: Expressions, total: str) -> str | None:
        """The result, if the links are at most a residual and a clamp. All such chains share a program."""
        links, residual, bounds = list(self.links), None, [-np.inf, np.inf]
        if any(value.element != _FLOAT32 for value in (self.node.output, *(link.output for link in links))):
            return None
        if links and is_a(links[0].op, ops.Add):
            others = [value for value in links.pop(0).inputs if value is not self.node.output]
            if not others or others[0].element != _FLOAT32 or is_scalar(others[0]):
                return None
            residual = call.inputs[self.whole.inputs.index(others[0], len(self.node.inputs))]
        if links and is_a(links[0].op, ops.Relu):
            bounds[0] = 0
        elif links and is_a(links[0].op, ops.Clip):
            for index, bound in enumerate(links[0].inputs[1:]):
                if bound and not (bound.is_constant and bound.element == _FLOAT32):
                    return None
                bounds[index] = bound.array().item() if bound else bounds[index]
        elif links:
            return None
        if len(links) > 1:
            return None
        epilogue = values.epilogue
        added = epilogue.load(residual or call.outputs[0], present=residual is not None)
        total = epilogue.let("float", f"{total} + {added}")
        return values.clipped(total, [epilogue.scalar(bound) for bound in bounds], _FLOAT32)
