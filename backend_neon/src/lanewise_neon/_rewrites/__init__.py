"""The backend's own passes over its part of a graph.

A pass that makes an operator of its own defines it, and enters its kernel. Kernels know nothing of passes.
Passes for images and for integers are imported only for the programs that have those.
"""

from __future__ import annotations

from lanewise.plugin import Pass, Program, fuse_epilogues, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernel_imports import import_kernels
from lanewise_neon._kernels.gemm.format_f32 import may_halve
from lanewise_neon._kernels.image_shapes import is_pixel_code
from lanewise_neon._registry import KERNELS
from lanewise_neon._rewrites.attention_operands import prepare_attention
from lanewise_neon._rewrites.layer_groups import group_layers
from lanewise_neon._rewrites.planar_conv import use_planar_conv


def _group_images(program: Program, device: Device) -> Program:
    if not any(is_a(node, ops.ImageOp) or is_pixel_code(node) for node in program.nodes):
        return program
    from lanewise_neon._rewrites.image_groups import group_images

    import_kernels("vision")
    return group_images(program, device)


def _choose_signs(program: Program, device: Device) -> Program:
    if not any(node.output.quantization for node in program.nodes):
        return program
    from lanewise_neon._rewrites.signs import choose_signs

    return choose_signs(program, device)


def _share_panels(program: Program, device: Device) -> Program:
    weights = {node.inputs[1] for node in program.nodes if is_a(node, ops.Gemm) and node.op.trans_b}
    gathered = {node.inputs[0] for node in program.nodes if is_a(node, ops.Gather)}
    tables = {table for table in weights & gathered if table.element == "float32" and may_halve(table)}
    if not tables:
        return program
    from lanewise_neon._rewrites.tied_embedding import share_panels

    return share_panels(program, tables)


def _fuse_epilogues(program: Program, device: Device) -> Program:
    return fuse_epilogues(program, lambda node: KERNELS.refusal(node, device) is None)


PASSES = (
    Pass("image_groups", _group_images),  # First, or others would take the nodes that normalise an image.
    Pass("planar_conv", use_planar_conv),
    Pass("attention", prepare_attention),
    Pass("tied_embedding", _share_panels),
    Pass("signs", _choose_signs),
    Pass("epilogues", _fuse_epilogues),
    Pass("layer_groups", group_layers),  # Last, as a layer brings its epilogue along.
)
