"""Write ONNX files from published weights, without a training framework."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from benchmarks.inputs import Array, photo_tensor


class Writer:
    """Collects a graph's nodes and constants."""

    def __init__(self, constants: Mapping[str, Any]) -> None:
        self.constants = dict(constants)
        self._nodes: list[onnx.NodeProto] = []

    def add(
        self, op: str, *inputs: str, output: str = "", further_outputs: Sequence[str] = (), **attributes: Any
    ) -> str:
        outputs = [output or f"{op}_{len(self._nodes)}", *further_outputs]
        self._nodes.append(helper.make_node(op, inputs, outputs, f"n{len(self._nodes)}", **attributes))
        return outputs[0]

    def save(self, path: Path, input_shape: Sequence[int | str], output_shape: Sequence[int | str]) -> None:
        """A float graph from "input" to "output"."""
        given = helper.make_tensor_value_info("input", onnx.TensorProto.FLOAT, input_shape)
        made = helper.make_tensor_value_info("output", onnx.TensorProto.FLOAT, output_shape)
        self.save_with(path, [given], [made])

    def save_with(
        self, path: Path, inputs: Sequence[onnx.ValueInfoProto], outputs: Sequence[onnx.ValueInfoProto]
    ) -> None:
        domains = {node.domain: 1 for node in self._nodes} | {"": 17}
        opsets = [helper.make_opsetid(*entry) for entry in domains.items()]
        graph = helper.make_graph(self._nodes, "graph", inputs, outputs)
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        # Added last, as each helper copies what it is given.
        model.graph.initializer.extend(
            numpy_helper.from_array(it, name) for name, it in self.constants.items()
        )
        onnx.save(model, path)


def resnet(safetensors: Path, path: Path) -> None:
    """One of timm's ResNets, with batch norm left unfolded and a symbolic batch."""
    from safetensors.numpy import load_file

    weights = {name: array for name, array in load_file(safetensors).items() if array.dtype == np.float32}
    graph = Writer(weights)

    def conv_norm(x: str, conv: str, norm: str, stride: int) -> str:
        size = weights[f"{conv}.weight"].shape[-1]
        window = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [size // 2] * 4}
        x = graph.add("Conv", x, f"{conv}.weight", **window)
        statistics = (f"{norm}.{part}" for part in ("weight", "bias", "running_mean", "running_var"))
        return graph.add("BatchNormalization", x, *statistics)

    x = graph.add("Relu", conv_norm("input", "conv1", "bn1", 2))
    x = graph.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for block in sorted({name[: len("layer1.0")] for name in weights if name.startswith("layer")}):
        stride = 2 if block.endswith(".0") and not block.startswith("layer1") else 1
        strides = (1, stride, 1) if f"{block}.conv3.weight" in weights else (stride, 1)
        y = x
        for index, step in enumerate(strides, 1):
            y = y if index == 1 else graph.add("Relu", y)
            y = conv_norm(y, f"{block}.conv{index}", f"{block}.bn{index}", step)
        if f"{block}.downsample.0.weight" in weights:
            x = conv_norm(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
        x = graph.add("Relu", graph.add("Add", y, x))
    x = graph.add("Flatten", graph.add("GlobalAveragePool", x))
    graph.add("Gemm", x, "fc.weight", "fc.bias", output="output", transB=1)
    graph.save(path, ["batch", 3, 224, 224], ["batch", 1000])


def mobilenet(int8_tflite: Path, path: Path) -> None:
    """MobileNetV2's int8 weights, dequantised into a float graph: input in [-1, 1], 1001 logits out."""
    import tflite

    model = tflite.Model.GetRootAs(int8_tflite.read_bytes())
    source, graph = model.Subgraphs(0), Writer({"zero": np.float32(0), "six": np.float32(6)})
    names: dict[int, str] = {}

    def dequantized(index: int, channel_axis: int = 0) -> Array:
        tensor = source.Tensors(index)
        dtype = np.int8 if tensor.Type() == tflite.TensorType.INT8 else np.int32
        stored = model.Buffers(tensor.Buffer()).DataAsNumpy().view(dtype).reshape(tensor.ShapeAsNumpy())
        real = np.moveaxis(stored, channel_axis, -1).astype(np.float32) * tensor.Quantization().ScaleAsNumpy()
        return np.moveaxis(real, -1, 0)

    def convolution(op: Any, depthwise: bool) -> str:
        (x, weights, bias), out = op.InputsAsNumpy().tolist(), op.Outputs(0)
        options = tflite.DepthwiseConv2DOptions() if depthwise else tflite.Conv2DOptions()
        options.Init(op.BuiltinOptions().Bytes, op.BuiltinOptions().Pos)
        w = dequantized(weights, 3) if depthwise else dequantized(weights).transpose(0, 3, 1, 2)
        is_classifier = len(w) == 1001
        graph.constants[f"w{out}"] = w.reshape(len(w), -1) if is_classifier else w
        graph.constants[f"b{out}"] = dequantized(bias)
        inputs = names[x], f"w{out}", f"b{out}"
        if is_classifier:
            return graph.add("Gemm", *inputs, output="output", transB=1)
        size, stride = w.shape[-1], options.StrideW()
        pads = [size // 2 if stride == 1 else 0] * 2 + [size // 2] * 2
        window = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": pads}
        y = graph.add("Conv", *inputs, group=len(w) if depthwise else 1, **window)
        has_relu6 = source.Tensors(out).Quantization().ZeroPoint(0) == -128  # It hides in the int8 range.
        return graph.add("Clip", y, "zero", "six") if has_relu6 else y

    for op in map(source.Operators, range(source.OperatorsLength())):
        kind = tflite.opcode2name(model.OperatorCodes(op.OpcodeIndex()).BuiltinCode())
        if kind == "QUANTIZE":
            result = "input"
        elif kind == "ADD":
            result = graph.add("Add", names[op.Inputs(0)], names[op.Inputs(1)])
        elif kind == "MEAN":
            result = graph.add("Flatten", graph.add("GlobalAveragePool", names[op.Inputs(0)]))
        else:
            result = convolution(op, depthwise=kind == "DEPTHWISE_CONV_2D")
        if result == "output":
            break
        names[op.Outputs(0)] = result
    graph.save(path, ["batch", 3, 224, 224], ["batch", 1001])


def quantized(source: Path, photos: Sequence[Path], path: Path, **normalisation: float) -> None:
    """A classifier in QDQ form, calibrated on photos."""
    from onnxruntime import quantization

    tensors = (photo_tensor(photo, crop=crop, **normalisation) for photo in photos for crop in (0.875, 0.5))
    with tempfile.TemporaryDirectory() as folder:
        prepared = Path(folder, source.name)
        quantization.quant_pre_process(source, prepared, skip_symbolic_shape=True)
        quantize_static(prepared, ({"input": tensor} for tensor in tensors), path)


def quantize_static(
    source: Path, feeds: Iterator[dict[str, Array]], path: Path, *, reduce_range: bool = False
) -> None:
    """ONNX Runtime's static QDQ form: uint8 activations and per-channel int8 weights."""
    from onnxruntime import quantization

    class Feeds(quantization.CalibrationDataReader):  # type: ignore[misc]
        def get_next(self) -> dict[str, Array] | None:
            return next(feeds, None)

    quantization.quantize_static(
        source,
        path,
        Feeds(),
        quant_format=quantization.QuantFormat.QDQ,
        per_channel=True,
        reduce_range=reduce_range,
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QInt8,
    )
