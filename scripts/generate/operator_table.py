"""The table in docs/operators.md, from offering random nodes of each type to each backend."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scripts.generate import ROOT, with_tail

from lanewise import _backends
from lanewise._ir.record import replace
from lanewise._ir.registry import BUILT_IN
from lanewise._limits import Limits
from lanewise._lowering.place import Placer
from lanewise._passes.float16 import widen_float16
from lanewise._passes.fold import Folder
from lanewise.plugin import Node, Op, Program, Settings, is_a
from lanewise.plugin import operators as ops
from lanewise.testing._cases import draw_node, first_operand
from lanewise.testing._draw import Draw

BACKENDS = ("ref", "neon", "cl")
TYPES = {
    "f16": "float16", "f32": "float32", "f64": "float64", "i8": "int8", "i16": "int16", "i32": "int32",
    "i64": "int64", "u8": "uint8", "bool": "bool", "q8": None,
}  # fmt: skip
INTERNAL = (
    ops.Checked,
    ops.Fused,
    ops.FusedAttention,
    ops.FusedDecoderAttention,
    ops.FusedRotation,
    ops.Reinterpret,
    ops.Sizes,
)
IN_CORE = (ops.If, ops.Loop, ops.Scan, ops.Shape, ops.Size)
RETYPED = (ops.QLinearConv, ops.QLinearMatMul)
DRAWS, MAX_NODES = 150, 4


def nodes(op_type: type[Op], dtype: str | None) -> Iterator[Node[Op]]:
    """Valid nodes whose first operand has the type `dtype`, or is quantised if that is None.

    An axis of size 1 could make the node a view, which every backend takes.
    """
    for seed in range(DRAWS):
        draw = Draw(seed, channels_last=True)
        element = draw.quantized("int8") if dtype is None else np.dtype(dtype)
        x = first_operand(draw, op_type, element)
        is_wide = op_type is ops.Squeeze or min(x.sizes, default=2) > 1
        if x.element == element and is_wide and (node := draw_node(draw, op_type, x)) and is_typical(node):
            yield without_seed(node)


def without_seed(node: Node[Op]) -> Node[Op]:
    """A seed stands for NumPy's numbers, which only `ref` can draw."""
    if getattr(node.op, "seed", None) is None:
        return node
    return Node(replace(node.op, seed=None), node.inputs, node.outputs)


def is_typical(node: Node[Op]) -> bool:
    """Not one of the special cases in which an operator has nothing to do, and so runs on every backend."""
    if is_a(node, ops.Variadic, ops.Einsum):
        return len(node.inputs) > 1
    if is_a(node, ops.BlockMove):
        return node.op.blocksize > 1
    return not node.is_view or is_a(node, ops.View)


def takes(placer: Placer, backend: _backends.Backend, node: Node[Op]) -> bool:
    alone = Program.of([it for it in node.present_inputs if not it.is_constant], [node], node.outputs)
    forms = alone, widen_float16(alone, lambda narrow, wide: True)
    return any(all(isinstance(placer.offer(it, backend), Program) for it in form.nodes) for form in forms)


def table() -> str:
    backends, reference = _backends.select(BACKENDS, Settings(), {})
    assert reference is not None
    placer = Placer(backends, reference, Folder(reference.evaluator, Limits()))
    lines = [f"| operator | {' | '.join(BACKENDS)} |", "|---|---|---|---|"]
    for name, op_type in sorted(BUILT_IN.items()):
        if op_type in INTERNAL + IN_CORE + RETYPED:
            continue
        drawn = {label: list(itertools.islice(nodes(op_type, it), MAX_NODES)) for label, it in TYPES.items()}
        cells = (
            " ".join(
                label for label, tried in drawn.items() if any(takes(placer, backend, it) for it in tried)
            )
            for backend in backends
        )
        lines.append(f"| {name} | {' | '.join(cells)} |")
    in_core, retyped = ([op_type.name for op_type in listed] for listed in (IN_CORE, RETYPED))
    lines += ["", f"Core itself runs {', '.join(in_core)}."]
    lines.append(f"With constant scales, {' and '.join(retyped)} run as Conv and MatMul on `q8`.")
    return "\n".join(lines) + "\n"


def page() -> tuple[Path, str]:
    return with_tail(ROOT / "docs" / "operators.md", table())
