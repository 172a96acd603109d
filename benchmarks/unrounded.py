"""The float model that a dynamically quantised one approximates: the same weights, and no other rounding."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from benchmarks.inputs import Array


def write_unrounded(source: Path, path: Path) -> None:
    model = onnx.load(source)
    graph = model.graph
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}

    def constant(name: str, array: Array) -> str:
        graph.initializer.append(numpy_helper.from_array(array.astype(np.float32), name))
        return name

    def steps(weights: str, zero_point: str) -> Array:
        return np.asarray(stored[weights].astype(np.float32) - stored[zero_point])

    def lstm_weights(weights: str, scale: str, zero_point: str) -> str:
        """They are stored as (directions, depth, columns), with a scale for each direction or column."""
        scales, zero_points = (stored[it].reshape(len(stored[weights]), 1, -1) for it in (scale, zero_point))
        real = (stored[weights].astype(np.float32) - zero_points) * scales
        return constant(f"{weights}_real", real.transpose(0, 2, 1))

    def change(node: onnx.NodeProto, operator: str, *inputs: str) -> None:
        node.op_type, node.domain, node.input[:] = operator, "", inputs

    floored = set()
    for node in graph.node:
        x, *others = node.input or [""]
        if node.op_type == "DynamicQuantizeLinear":  # The input passes as it is, so its scale is 1.
            constant(node.output[1], np.ones(()))
            change(node, "Identity", x)
            del node.output[1:]
        elif node.op_type in ("ConvInteger", "MatMulInteger"):
            weights = constant(f"{others[0]}_steps", steps(others[0], others[2]))
            change(node, node.op_type.removesuffix("Integer"), x, weights)
        elif node.op_type == "DynamicQuantizeLSTM":
            w, r = lstm_weights(others[0], *others[7:9]), lstm_weights(others[1], *others[9:11])
            change(node, "LSTM", x, w, r, *others[2:7])
        elif node.op_type == "MatMulNBits":
            for attribute in node.attribute:
                if attribute.name == "accuracy_level":  # It allows the input to be rounded.
                    attribute.i = 0
        elif node.op_type == "Floor" or (node.op_type == "Cast" and x in floored):  # These round a bias.
            floored.add(node.output[0])
            change(node, "Identity", x)
            del node.attribute[:]
    del graph.value_info[:]
    onnx.save(helper.make_model(graph, opset_imports=model.opset_import, ir_version=model.ir_version), path)
