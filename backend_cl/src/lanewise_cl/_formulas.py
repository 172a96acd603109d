"""Pointwise operators in OpenCL C, for one element."""

from __future__ import annotations

from lanewise.plugin import DType, Node, Op, is_a
from lanewise.plugin import operators as ops

# OpenCL C has a function of the same name for each of these.
_BUILT_IN = (
    ops.Ceil, ops.Floor, ops.Sqrt, ops.Exp, ops.Expm1, ops.Log, ops.Log1p, ops.Erf, ops.Sin, ops.Cos, ops.Tan,
    ops.Asin, ops.Acos, ops.Atan, ops.Sinh, ops.Cosh, ops.Tanh, ops.Asinh, ops.Acosh, ops.Atanh,
)  # fmt: skip

# `{0}` and so on are the inputs. Other fields are the operator's float attributes, `{T}` the result's type,
# and `{U}` an unsigned type that is at least as wide, in which overflow is defined.
_ANY_TYPE: dict[type[Op], str] = {
    ops.Max: "maximum({0}, {1})",
    ops.Min: "minimum({0}, {1})",
    ops.Relu: "maximum({0}, 0)",
    ops.Sign: "{0} > 0 ? 1 : {0} < 0 ? -1 : {0}",
    ops.Equal: "{0} == {1}",
    ops.Less: "{0} < {1}",
    ops.LessOrEqual: "{0} <= {1}",
    ops.Greater: "{0} > {1}",
    ops.GreaterOrEqual: "{0} >= {1}",
    ops.And: "{0} && {1}",
    ops.Or: "{0} || {1}",
    ops.Xor: "!{0} != !{1}",
    ops.Not: "!{0}",
    ops.Where: "{0} ? {1} : {2}",
}
_FLOAT: dict[type[Op], str] = {
    **_ANY_TYPE,
    **{op: f"{op.name.lower()}({{0}})" for op in _BUILT_IN},
    ops.Add: "{0} + {1}",
    ops.Sub: "{0} - {1}",
    ops.Mul: "{0} * {1}",
    ops.Div: "{0} / {1}",
    ops.Pow: "{1} == 2 ? {0} * {0} : pow({0}, (float){1})",
    ops.Abs: "fabs({0})",
    ops.Neg: "-{0}",
    ops.Round: "rint({0})",
    ops.Reciprocal: "1 / {0}",
    ops.IsNaN: "isnan({0}) != 0",
    ops.Sigmoid: "1 / (1 + exp(-{0}))",
    ops.Softplus: "fmax({0}, 0.0f) + log1p(exp(-fabs({0})))",
    ops.PRelu: "{0} < 0 ? {0} * {1} : {0}",
    ops.LeakyRelu: "{0} < 0 ? {0} * {alpha} : {0}",
    ops.Elu: "{0} < 0 ? {alpha} * expm1({0}) : {0}",
    ops.HardSigmoid: "unit_clip({0} * {alpha} + {beta})",
    ops.HardSwish: "{0} * unit_clip({0} * (1.0f / 6) + 0.5f)",
    ops.Swish: "{0} / (1 + exp(-{alpha} * {0}))",
    ops.Gelu: "gelu({0})",
}
# Spelt with exp, because some drivers' tanh never quite reaches -1.
_TANH_GELU = "{0} / (1 + exp(-1.5957691216f * ({0} + 0.044715f * {0} * {0} * {0})))"
_INTEGER = {
    **_ANY_TYPE,
    ops.Add: "({U}){0} + ({U}){1}",
    ops.Sub: "({U}){0} - ({U}){1}",
    ops.Mul: "({U}){0} * ({U}){1}",
    ops.Div: "{1} == 0 ? 0 : {1} < 0 && {1} == -1 ? ({T})-({U}){0} : {0} / {1}",
    ops.Abs: "abs({0})",
    ops.Neg: "-({U}){0}",
}
_SATURATING: dict[type[Op], str] = {
    ops.Add: "add_sat({0}, {1})",
    ops.Sub: "sub_sat({0}, {1})",
    ops.Mul: "mad_sat({0}, {1}, ({T})0)",
}


def working_dtype(node: Node[Op]) -> DType:
    """The type in which the formula takes its operands."""
    if is_a(node.op, ops.Arithmetic) and node.op.dtype is not None:
        return node.op.dtype
    return node.present_inputs[0].real_dtype


def saturates(op: Op) -> bool:
    return is_a(op, ops.Arithmetic) and op.overflow == "saturate"


def formula_of(node: Node[Op]) -> str | None:
    op = node.op
    if working_dtype(node).kind != "f":
        return (_SATURATING if saturates(op) else _INTEGER).get(type(op))
    return _TANH_GELU if is_a(op, ops.Gelu) and op.approximate == "tanh" else _FLOAT.get(type(op))
