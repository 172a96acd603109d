"""Writes a graph as a standard ONNX file. This is the one job for which the plugin needs `onnx` itself."""

from __future__ import annotations

from onnx import defs

from lanewise import Graph, InputError, Model
from lanewise.plugin import Network, Program
from lanewise_onnx._export.interface import network_of
from lanewise_onnx._export.schemas import OLDEST_OPSET
from lanewise_onnx._export.standard import in_standard_operators, opset_needed
from lanewise_onnx._export.writer import write_model


def export(graph: Graph | Model | Network | Program, *, opset: int | None = None) -> bytes:
    """The bytes of a standard ONNX file that computes what `graph` does.

    Inputs and outputs keep their names, types and order. A quantised tensor becomes its stored integers,
    between a QuantizeLinear and a DequantizeLinear.

    Args:
        graph: A `Graph`, a compiled `Model`, or the `Program` that a backend is handed.
        opset: The version of ONNX's operators, 18 or later. By default it is 18, or the first version after
            that which can spell every node.

    Raises:
        UnsupportedError: ONNX cannot spell a node, or the weights do not fit in one file.
    """
    newest = defs.onnx_opset_version()
    if opset is not None and not (isinstance(opset, int) and OLDEST_OPSET <= opset <= newest):
        raise InputError(f"opset must be a whole number from {OLDEST_OPSET} to {newest}, not {opset!r}")
    allowed = range(OLDEST_OPSET, newest + 1) if opset is None else range(opset, opset + 1)
    network = network_of(graph)
    program = in_standard_operators(network.program, allowed)
    return write_model(network, program, opset_needed(program, allowed))
