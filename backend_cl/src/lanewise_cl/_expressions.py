"""Writes pointwise nodes into an epilogue, with the reference backend's conversions and rounding."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from lanewise.plugin import Array, DType, Node, Op, Operand, Value, is_a
from lanewise.plugin import operators as ops
from lanewise_cl._epilogue import Epilogue, register_type
from lanewise_cl._formulas import formula_of, saturates, working_dtype
from lanewise_cl._launch import C_TYPES

# `Expressions.apply` writes these itself. All others need a formula.
WITHOUT_FORMULA = (ops.Cast, ops.Clip, ops.Quantize, ops.Dequantize, ops.QuantizedLookup)


def scale_of(value: Value) -> Array:
    """As float32, in which ratios of scales are taken. It is one where `value` is not quantised."""
    return np.asarray(value.quantization.scale if value.quantization else 1, np.float32)


def zero_point_of(value: Value) -> int:
    return int(np.ravel(value.quantization.zero_point)[0]) if value.quantization else 0


def is_scalar(value: Value) -> bool:
    """Whether `value` becomes an argument, and needs no memory."""
    return value.is_constant and value.type.size_bytes == value.dtype.itemsize


class Expressions:
    """Writes nodes into an epilogue, and keeps a C expression for each value.

    A quantised value has three forms: `stored`, `steps = stored - zero_point`, and `real = steps * scale`.
    """

    def __init__(self, epilogue: Epilogue, operands: Mapping[Value, Operand], output: Value) -> None:
        self.epilogue = epilogue
        self._operands, self._output = operands, output
        self._stored: dict[Value, str] = {}

    def stored(self, value: Value) -> str:
        if value in self._stored:
            return self._stored[value]
        if is_scalar(value):
            return self.epilogue.scalar(value.array().item(), value.dtype)
        return self._stored.setdefault(value, self.epilogue.load(self._operands[value]))

    def steps(self, value: Value) -> str:
        return f"((float){self.stored(value)} - {self.epilogue.scalar(zero_point_of(value))})"

    def real(self, value: Value) -> str:
        if value.quantization is None:
            return self.stored(value)
        return self.epilogue.let("float", f"{self.steps(value)} * {self.epilogue.scalar(scale_of(value))}")

    def set_stored(self, value: Value, expression: str) -> None:
        if value.dtype == np.float16 and value is not self._output:
            expression = f"round_to_fp16({expression})"
        self._stored[value] = self.epilogue.let(register_type(value.dtype), expression)

    def set_steps(self, value: Value, steps: str) -> None:
        if value.quantization:
            zero_point = self.epilogue.scalar(zero_point_of(value))
            steps = f"convert_{C_TYPES[value.dtype]}_sat(whole_steps({steps}) + {zero_point})"
        self.set_stored(value, steps)

    def set_rescaled(self, value: Value, steps: str, scale: Array) -> None:
        """Set `value` from steps of another `scale`, with one multiplication."""
        self.set_steps(value, self._rescaled(steps, scale, value))

    def set_real(self, value: Value, expression: str) -> None:
        if value.quantization:
            expression = f"({expression}) / {self.epilogue.scalar(scale_of(value))}"
        self.set_steps(value, expression)

    def apply(self, node: Node[Op]) -> None:
        op, (x, *others) = node.op, node.inputs
        if is_a(op, ops.QuantizedLookup):
            self.set_stored(node.output, f"{self.epilogue.table(others[0].array())}[(uchar){self.stored(x)}]")
        elif is_a(op, ops.Quantize, ops.Dequantize) and not x.quantization:
            self.set_real(node.output, self.stored(x))
        elif is_a(op, ops.Quantize, ops.Dequantize):
            self.set_rescaled(node.output, self.steps(x), scale_of(x))
        elif is_a(op, ops.Mul) and x.quantization and others[0].quantization:
            steps = f"{self.steps(x)} * {self.steps(others[0])}"
            self.set_rescaled(node.output, steps, scale_of(x) * scale_of(others[0]))
        elif is_a(op, ops.Add, ops.Sub) and all(each.quantization for each in (*node.inputs, node.output)):
            terms = (self._rescaled(self.steps(each), scale_of(each), node.output) for each in node.inputs)
            self.set_steps(node.output, (" + " if is_a(op, ops.Add) else " - ").join(terms))
        elif is_a(op, ops.Cast):
            self.set_real(node.output, self._converted(x, op.to))
        elif is_a(op, ops.Clip):
            bounds = [bound and self.real(bound) for bound in others]
            self.set_real(node.output, self.clipped(self.real(x), bounds, x.real_dtype))
        else:
            self.set_real(node.output, self._by_formula(node))

    def clipped(self, x: str, bounds: Sequence[str | None], dtype: DType) -> str:
        for function, bound in zip(("maximum", "minimum"), bounds, strict=False):
            if bound:
                x = self.epilogue.let(register_type(dtype), f"{function}({x}, {bound})")
        return x

    def _rescaled(self, steps: str, scale: Array, target: Value) -> str:
        return f"({steps}) * {self.epilogue.scalar(scale / scale_of(target))}"

    def _by_formula(self, node: Node[Op]) -> str:
        op, dtype, formula = node.op, working_dtype(node), formula_of(node)
        assert formula is not None
        if is_a(op, ops.Arithmetic):
            operands = [self._converted(x, dtype, saturate=saturates(op)) for x in node.inputs]
        else:
            operands = [self.real(x) for x in node.inputs]
        attributes = {
            name: self.epilogue.scalar(at) for name, at in vars(op).items() if f"{{{name}}}" in formula
        }
        unsigned = "ulong" if dtype.itemsize == 8 else "uint"
        return formula.format(*operands, T=register_type(dtype), U=unsigned, **attributes)

    def _converted(self, value: Value, dtype: DType, *, saturate: bool = False) -> str:
        x, target = self.real(value), register_type(dtype)
        if value.real_dtype == dtype:
            return x
        if dtype.kind == "b":
            x = f"{x} != 0"
        elif dtype == np.float16:
            x = f"round_to_fp16({x})"
        elif dtype.kind != "f" and saturate:
            x = f"convert_{target}_sat({x})"
        elif dtype.kind != "f" and value.real_dtype.kind == "f":
            x = f"convert_{'ulong' if dtype == np.uint64 else 'long'}_sat({x})"
        return self.epilogue.let(target, x)
