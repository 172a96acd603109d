"""Uniform, normal and Bernoulli floats, which are new on every run."""

from __future__ import annotations

import math
from typing import Any, TypeAlias

from lanewise.plugin import Call, Node, Op, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._link import Linker, NodeKernel, Step
from lanewise_neon._native import lib
from lanewise_neon._registry import implements, needs_type

_Random: TypeAlias = ops.RandomLike | ops.RandomOfShape
_GRAIN = 16384  # Each range of work makes a system call.


def _refuses(node: Node[_Random], device: Device) -> str | None:
    if node.op.seed is not None:
        return "has no seeded generator: a seed stands for the numbers that NumPy draws from it"
    return needs_type("float32", node.output, node.inputs[0] if is_a(node, ops.Bernoulli) else None)


def _distribution(op: Op) -> dict[str, Any]:
    if isinstance(op, ops.RandomNormal | ops.RandomNormalLike):
        return {"kind": lib.DRAW_NORMAL, "offset": op.mean, "scale": op.scale}
    if isinstance(op, ops.RandomUniform | ops.RandomUniformLike):
        return {"kind": lib.DRAW_UNIFORM, "offset": op.low, "scale": op.high - op.low}
    return {"kind": lib.DRAW_BERNOULLI, "scale": 1.0}


@implements(
    *(ops.RandomNormal, ops.RandomNormalLike, ops.RandomUniform, ops.RandomUniformLike, ops.Bernoulli),
    refuses=_refuses,
)
class Random(NodeKernel[_Random]):
    name = "random_f32"

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        chances = linker.operand(call.inputs[0] if is_a(self.op, ops.Bernoulli) else None)
        y, count = linker.operand(call.outputs[0]), math.prod(self.node.output.sizes)
        params = linker.params("random_params", chances=chances, y=y, **_distribution(self.op))
        return [Step(self.name, params, count, 2 * count, _GRAIN)]
