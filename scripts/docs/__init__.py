"""Builds the manual as a site, with an API reference from the docstrings: `python -m scripts.docs`."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PUBLIC_MODULES = [
    "lanewise", "lanewise.ops", "lanewise.vision", "lanewise.plugin", "lanewise.plugin.operators",
    "lanewise.testing", "lanewise_onnx", "lanewise_tflite",
]  # fmt: skip
# Public signatures use these private names, so the reference spells them out.
ANNOTATIONS = [
    "_api.kernel_table.Fuses", "_api.kernel_table.Refuses", "_frontend.arguments.Integers",
    "_frontend.arguments.PerAxis", "_ir.tape.Instruction", "_ir.tape.Registers", "_loading.FileSource",
    "_lowering.edges.Strategy", "_model.compile.Source", "_model.options.CompileOptions",
    "_passes.log.Outcome", "_passes.rules.Replacement", "ops._arguments.Operands", "vision._arguments.Border",
    "vision._arguments.Mask", "vision._arguments.Size", "vision._warps.Interpolation",
]  # fmt: skip
