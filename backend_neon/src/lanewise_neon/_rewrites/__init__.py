"""The backend's own rewrites of its part of a graph, in order."""

from __future__ import annotations

import importlib
from collections.abc import Sequence

from lanewise.plugin import Program, fuse_epilogues
from lanewise_neon._device import Device
from lanewise_neon._registry import KERNELS

IMAGE_OPERATORS = (
    "Convolve GaussianBlur BoxBlur Median Erode Dilate HarrisResponse SuppressNonMaxima ResizeImage "
    "WarpAffine ConvertColor AbsDiff Threshold Magnitude TableLookup"
)

# Each is a module with `optimize(program, device) -> Program`, and the operators that make it worth loading.
_BEFORE_EPILOGUES = [
    ("image_chains", IMAGE_OPERATORS),  # Before other rewrites can take the nodes that normalise an image.
    ("planar_conv", "Conv"),
    ("attention", "Attention"),
    ("signs", "quantized"),
]
_AFTER_EPILOGUES = [("strips", "Conv")]


def optimize(program: Program, device: Device) -> Program:
    program = _apply(_BEFORE_EPILOGUES, program, device)
    program = fuse_epilogues(program, lambda node: KERNELS.refusal(node, device) is None)
    return _apply(_AFTER_EPILOGUES, program, device)


def _apply(rewrites: Sequence[tuple[str, str]], program: Program, device: Device) -> Program:
    present = {part.full_name for node in program.nodes for part in (node.op, *node.op.parts())}
    present.update("quantized" for node in program.nodes if node.output.quantization)
    for module, names in rewrites:
        if not present.isdisjoint(names.split()):
            program = importlib.import_module(f"lanewise_neon._rewrites.{module}").optimize(program, device)
    return program
