"""Core's passes, in running order: the neutral ones suit every backend, and lowering suits those chosen.

Rules are imported by the pass that applies them, so that a saved model does not wait for them.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Protocol

from lanewise._ir.graph import Node, Program
from lanewise._ir.op import Op, Spatial
from lanewise._ir.types import TensorType
from lanewise._passes.float16 import widen_float16
from lanewise._passes.fold import Folder
from lanewise._passes.layout import choose_layouts
from lanewise._passes.manager import Context, Pass, run_passes
from lanewise._passes.rules import Rule, rewrite


class Target(Protocol):
    """The backends that a model is lowered for."""

    folder: Folder

    def prefers_float32(self, narrow: Node[Op], wide: Node[Op]) -> bool: ...
    def prefers_channels_last(self, node: Node[Spatial]) -> bool: ...
    def place(self, program: Program) -> Program: ...
    def rewrite_runs(self, program: Program) -> Program: ...


def _apply(rules: Sequence[Rule], program: Program, folder: Folder) -> Program:
    rewritten = rewrite(program, rules)
    return program if rewritten is program else folder.simplify(rewritten)


def _quantize(program: Program, folder: Folder) -> Program:
    """Folds even where no rule fires, since `optimize` has left the constants' dequantising undone."""
    from lanewise._passes.quantize import is_quantized

    if not is_quantized(program):
        return program
    from lanewise._passes.quantize.rules import RULES, WEIGHT_RULES

    return folder.simplify(rewrite(rewrite(program, RULES), WEIGHT_RULES))


def _patterns(program: Program, folder: Folder) -> Program:
    from lanewise._passes import patterns

    return _apply(patterns.RULES, program, folder)


def _convolution(program: Program, folder: Folder) -> Program:
    from lanewise._passes import convolution

    return _apply(convolution.RULES, program, folder)


def _has_loops(program: Program) -> bool:
    return any(node.op.sized_by_data and node.op.bodies() for node in program.walk())


def _loops(program: Program, folder: Folder) -> Program:
    if not _has_loops(program):
        return program
    from lanewise._passes.loops import simplify_loops  # Here, so that other models do not wait for it.

    return simplify_loops(program, folder)


def _float16(program: Program, target: Target) -> Program:
    """Weights that are float32 now can take in the scales and shifts that float16 would have rounded."""
    widened = widen_float16(program, target.prefers_float32)
    if widened is program:
        return program
    from lanewise._passes import convolution

    return rewrite(target.folder.simplify(widened), convolution.RULES)


def _layout(program: Program, target: Target) -> Program:
    laid_out = choose_layouts(program, target.prefers_channels_last)
    return program if laid_out is program else target.folder.simplify(laid_out)


# A saved model holds the program as these leave it.
NEUTRAL: Sequence[Pass[Folder]] = (
    Pass("quantize", _quantize),
    Pass("loops", _loops),
    Pass("patterns", _patterns),
    Pass("convolution", _convolution),
)
# A model that is not optimised needs only these.
PLACING: Sequence[Pass[Target]] = (
    Pass("placement", lambda program, target: target.place(program)),
    Pass("backend", lambda program, target: target.rewrite_runs(program)),  # Runs each backend's own passes.
)
LOWERING: Sequence[Pass[Target]] = (Pass("float16", _float16), Pass("layout", _layout), *PLACING)


def optimize(program: Program, input_types: Sequence[TensorType], folder: Folder) -> Program:
    """Infer shapes for inputs of these types, fold constants, and run the neutral passes."""
    from lanewise._passes.quantize import DEQUANTIZERS
    from lanewise._passes.tied import keep_weights_tied, tied_tables

    if tables := tied_tables(program):
        program = Pass("tied_weights", keep_weights_tied)(program, tables)
    # Folding a dequantiser would turn integer weights into floats before the quantise rules saw them.
    specialize = partial(folder.specialize, types=input_types, keep=DEQUANTIZERS)
    program = specialize(program)
    if _has_loops(program):
        from lanewise._passes.loops import expose_captures

        if (exposed := Pass("loops", expose_captures)(program, folder)) is not program:
            program = specialize(exposed)
    return run_nested(program, NEUTRAL, folder)


def run_nested(program: Program, passes: Sequence[Pass[Context]], context: Context) -> Program:
    """Run `passes` on each subgraph, the innermost first, and then on `program`."""
    return run_passes(program.map_bodies(lambda body: run_nested(body, passes, context)), passes, context)
