"""A backend for the Pebble NPU, which compiles whole subgraphs of 8-bit layers."""

from collections.abc import Sequence

import numpy as np

import lanewise as lw
import pebble_sdk as sdk
from lanewise import plugin
from lanewise.plugin import Array, Node, Op, Program, TensorHandle, Value, hookimpl, is_a, operators

LANEWISE_API = 1


@hookimpl
def lanewise_backend() -> plugin.BackendInfo:
    return plugin.BackendInfo(id="pebble", automatic=False, channels_last=True)


def is_activation(value: Value) -> bool:
    """Whether a tensor has 8 bits and one scale."""
    quantization = value.quantization
    return quantization is not None and quantization.axis is None and value.dtype.itemsize == 1


def conv_refusal(node: Node[operators.Conv]) -> str | None:
    x, weights, bias = node.inputs[0], node.inputs[1], node.input(2)
    if not (is_activation(x) and is_activation(node.output)):
        return "convolves only 8-bit tensors with one scale"
    if weights.rank != 4 or any(dilation != 1 for dilation in node.op.dilations):
        return "convolves only in 2-D, without dilation"
    if not (weights.is_constant and (bias is None or bias.is_constant)):
        return "needs constant weights and a constant bias"
    stored = weights.quantization
    if stored is None or stored.storage != np.int8 or np.any(stored.zero_point):
        return "needs int8 weights whose zero point is 0"
    if stored.axis not in (None, 0):
        return "needs one scale for the weights, or one for each output channel"
    return None


@hookimpl
def lanewise_supports(node: Node[Op]) -> bool | str:
    if is_a(node, operators.Conv):
        return conv_refusal(node) or True
    if is_a(node, operators.Add):
        operands = [*node.inputs, node.output]
        return all(map(is_activation, operands)) or "adds only 8-bit tensors with one scale"
    return f"has no {node.op.name}"


class PebbleSubgraph(plugin.Subgraph, register=False):
    """A run of nodes that is compiled as one."""


@hookimpl
def lanewise_optimize_subgraph(subgraph: Program) -> Program | None:
    if all(node.is_view for node in subgraph.nodes):
        return None  # Left alone, views cost nothing.
    return PebbleSubgraph.wrap_all(subgraph)


def tensor_of(value: Value) -> sdk.Tensor:
    match value.quantization:
        case plugin.Quantized(scale=float(scale), zero_point=int(zero_point)):
            return sdk.Tensor(value.sizes, value.dtype.name, scale, zero_point)
    return sdk.Tensor(value.sizes, value.dtype.name)  # Only a view has such a tensor.


def real_numbers(constant: Value) -> Array:
    """The numbers that a constant vector stands for."""
    array, quantization = constant.array().astype(np.float64), constant.quantization
    return (array - quantization.zero_point) * quantization.scale if quantization else array


def add_conv(network: sdk.Network, node: Node[operators.Conv], x: int) -> int:
    weights, bias = node.inputs[1], node.input(2)
    geometry = node.op.geometry(*node.inputs)
    return network.conv(
        x,
        weights.array().transpose(0, 2, 3, 1),  # From OIHW to OHWI.
        np.asarray(weights.quantization.scale),
        np.zeros(()) if bias is None else real_numbers(bias),
        tensor_of(node.output),
        strides=geometry.strides,
        pads=list(zip(geometry.before, geometry.after, strict=True)),
        groups=node.op.group,
    )


def compile_program(program: Program) -> bytes:
    network = sdk.Network()
    numbers = {value: network.input(tensor_of(value)) for value in program.inputs}

    def number_of(value: Value) -> int:
        return network.constant(value.array(), tensor_of(value)) if value.is_constant else numbers[value]

    for node in program.nodes:
        x, result = number_of(node.inputs[0]), tensor_of(node.output)
        if is_a(node, operators.Conv):
            numbers[node.output] = add_conv(network, node, x)
        elif is_a(node, operators.Add):
            numbers[node.output] = network.add(x, number_of(node.inputs[1]), result)
        else:
            numbers[node.output] = network.reshape(x, result)
    try:
        return sdk.compile(network, [number_of(value) for value in program.outputs])
    except sdk.TooLarge as error:
        raise lw.UnsupportedError(str(error)) from error


class PebbleKernel(plugin.SubgraphKernel):
    name = "pebble_blob"
    handle: int | None = None

    def prepare(self, weights: plugin.Weights) -> None:
        blob = weights.compiled(self.program, f"Pebble SDK {sdk.VERSION}", compile_program)
        self.handle = sdk.load(blob)

    def run(
        self,
        inputs: Sequence[TensorHandle | None],
        outputs: Sequence[TensorHandle],
        scratch: TensorHandle | None,
    ) -> None:
        assert self.handle is not None
        arrays = [read(tensor) for tensor in inputs if tensor is not None]
        for tensor, result in zip(outputs, sdk.run(self.handle, arrays), strict=True):
            tensor.write(result)

    def release(self) -> None:
        if self.handle is not None:
            sdk.unload(self.handle)


def read(tensor: TensorHandle) -> Array:
    array = np.empty(tensor.type.sizes, tensor.type.dtype)
    tensor.read(array)
    return array


@hookimpl
def lanewise_create_kernel(node: Node[Op]) -> plugin.Kernel:
    return PebbleKernel(node)
