"""Pointwise operators in OpenCL C, for one element."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lanewise.plugin import DType, Node, Operand, Quantized, Value
from lanewise_cl._epilogue import Epilogue, register_type
from lanewise_cl._launch import C_TYPES

_SAME_NAME = (
    "Ceil Floor Sqrt Exp Expm1 Log Log1p Erf Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh"
)

# `{0}` and so on are the inputs. Other fields are the operator's float attributes, `{T}` the result's type,
# and `{U}` an unsigned type that is at least as wide, in which overflow is defined.
_ANY_TYPE = {
    "Max": "maximum({0}, {1})",
    "Min": "minimum({0}, {1})",
    "Relu": "maximum({0}, 0)",
    "Sign": "{0} > 0 ? 1 : {0} < 0 ? -1 : {0}",
    "Equal": "{0} == {1}",
    "Less": "{0} < {1}",
    "LessOrEqual": "{0} <= {1}",
    "Greater": "{0} > {1}",
    "GreaterOrEqual": "{0} >= {1}",
    "And": "{0} && {1}",
    "Or": "{0} || {1}",
    "Xor": "!{0} != !{1}",
    "Not": "!{0}",
    "Where": "{0} ? {1} : {2}",
}
FLOAT_FORMULAS = {
    **_ANY_TYPE,
    **{name: f"{name.lower()}({{0}})" for name in _SAME_NAME.split()},
    "Add": "{0} + {1}",
    "Sub": "{0} - {1}",
    "Mul": "{0} * {1}",
    "Div": "{0} / {1}",
    "Pow": "{1} == 2 ? {0} * {0} : pow({0}, (float){1})",
    "Abs": "fabs({0})",
    "Neg": "-{0}",
    "Round": "rint({0})",
    "Reciprocal": "1 / {0}",
    "IsNaN": "isnan({0}) != 0",
    "Sigmoid": "1 / (1 + exp(-{0}))",
    "Softplus": "fmax({0}, 0.0f) + log1p(exp(-fabs({0})))",
    "PRelu": "{0} < 0 ? {0} * {1} : {0}",
    "LeakyRelu": "{0} < 0 ? {0} * {alpha} : {0}",
    "Elu": "{0} < 0 ? {alpha} * expm1({0}) : {0}",
    "HardSigmoid": "unit_clip({0} * {alpha} + {beta})",
    "HardSwish": "{0} * unit_clip({0} * (1.0f / 6) + 0.5f)",
    "Swish": "{0} / (1 + exp(-{alpha} * {0}))",
    "Gelu": "0.5f * {0} * (1 + erf({0} * M_SQRT1_2_F))",
    "Gelu tanh": "0.5f * {0} * (1 + tanh(0.7978845608f * ({0} + 0.044715f * {0} * {0} * {0})))",
    "Quantize": "{0}",
    "Dequantize": "{0}",
}
INTEGER_FORMULAS = {
    **_ANY_TYPE,
    "Add": "({U}){0} + ({U}){1}",
    "Sub": "({U}){0} - ({U}){1}",
    "Mul": "({U}){0} * ({U}){1}",
    "Add saturate": "add_sat({0}, {1})",
    "Sub saturate": "sub_sat({0}, {1})",
    "Mul saturate": "mad_sat({0}, {1}, ({T})0)",
    "Div": "{1} == 0 ? 0 : {1} < 0 && {1} == -1 ? ({T})-({U}){0} : {0} / {1}",
    "Abs": "abs({0})",
    "Neg": "-({U}){0}",
}
_SPELT_IN_PYTHON = ("Cast", "Clip", "QuantizedLookup")


def refusal(node: Node[Any]) -> str | None:
    """Why a pointwise `node` cannot be part of an epilogue."""
    if node.op.name in ("Max", "Min") and len(node.inputs) != 2:
        return "it takes two operands"
    if node.op.name == "QuantizedLookup" and not node.inputs[1].is_constant:
        return "the table must be a constant"
    if any(
        value.quantization and value.quantization.axis is not None
        for value in (*node.present_inputs, node.output)
    ):
        return "pointwise operators take one scale for a tensor, not one for each channel"
    if node.op.name not in _SPELT_IN_PYTHON and _formula(node) is None:
        return f"{node.op.name} of {node.inputs[0].real_dtype} is not implemented"
    return None


def _working_dtype(node: Node[Any]) -> DType:
    dtype: DType | None = getattr(node.op, "dtype", None)
    return node.inputs[0].real_dtype if dtype is None else dtype


def _formula(node: Node[Any]) -> str | None:
    op = node.op
    formulas = FLOAT_FORMULAS if _working_dtype(node).kind == "f" else INTEGER_FORMULAS
    variant = getattr(op, "overflow", None) or getattr(op, "approximate", None)
    return formulas.get(f"{op.name} {variant}", formulas.get(op.name))


def is_scalar(value: Value) -> bool:
    """Whether `value` becomes an argument, and needs no memory."""
    return value.is_constant and value.type.size_bytes == value.dtype.itemsize


class Expressions:
    """Writes nodes into an epilogue, and keeps the expression for each value as it would be stored."""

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

    def real(self, value: Value) -> str:
        """The number that `value` stands for."""
        stored, quantization = self.stored(value), value.quantization
        if quantization is None:
            return stored
        scale, zero_point = self._parameters(quantization)
        return self.epilogue.let("float", f"((float){stored} - {zero_point}) * {scale}")

    def set_stored(self, value: Value, expression: str) -> None:
        if value.dtype == np.float16 and value is not self._output:
            expression = f"round_to_half({expression})"
        self._stored[value] = self.epilogue.let(register_type(value.dtype), expression)

    def set_steps(self, value: Value, steps: str) -> None:
        """Set a quantised value from a float that counts its scale."""
        assert value.quantization is not None
        zero_point = self.epilogue.scalar(np.asarray(value.quantization.zero_point).item())
        self.set_stored(value, f"convert_{C_TYPES[value.dtype]}_sat(whole_steps({steps}) + {zero_point})")

    def set_real(self, value: Value, expression: str) -> None:
        if value.quantization is None:
            self.set_stored(value, expression)
        else:
            scale = self.epilogue.scalar(np.asarray(value.quantization.scale).item())
            self.set_steps(value, f"({expression}) / {scale}")

    def apply(self, node: Node[Any]) -> None:
        op, (x, *others) = node.op, node.inputs
        if op.name == "QuantizedLookup":
            self.set_stored(node.output, f"{self.epilogue.table(others[0].array())}[(uchar){self.stored(x)}]")
        elif op.name == "Cast":
            self.set_real(node.output, self._converted(x, op.to))
        elif op.name == "Clip":
            bounds = [bound and self.real(bound) for bound in others]
            self.set_real(node.output, self.clipped(self.real(x), bounds, x.real_dtype))
        else:
            self.set_real(node.output, self._spelt(node))

    def clipped(self, x: str, bounds: Sequence[str | None], dtype: DType) -> str:
        for function, bound in zip(("maximum", "minimum"), bounds, strict=False):
            if bound:
                x = self.epilogue.let(register_type(dtype), f"{function}({x}, {bound})")
        return x

    def _spelt(self, node: Node[Any]) -> str:
        op, dtype, formula = node.op, _working_dtype(node), _formula(node)
        assert formula is not None
        if hasattr(op, "overflow"):
            operands = [self._converted(x, dtype, saturate=op.overflow == "saturate") for x in node.inputs]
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
            x = f"round_to_half({x})"
        elif dtype.kind != "f" and saturate:
            x = f"convert_{target}_sat({x})"
        elif dtype.kind != "f" and value.real_dtype.kind == "f":
            x = f"convert_{'ulong' if dtype == np.uint64 else 'long'}_sat({x})"
        return self.epilogue.let(target, x)

    def _parameters(self, quantization: Quantized) -> tuple[str, str]:
        scale, zero_point = np.asarray(quantization.scale), np.asarray(quantization.zero_point)
        return self.epilogue.scalar(scale.item()), self.epilogue.scalar(zero_point.item())
