"""A simulated NPU that compiles whole subgraphs, and into which one fault at a time can be planted."""

import ctypes
import itertools
import math
import threading

import numpy as np

import lanewise as lw
from lanewise import plugin
from lanewise.plugin import Value, hookimpl, is_a
from lanewise.plugin import operators as ops
from lanewise.testing._reference import Oracle

CLAIMED = (ops.Conv, ops.Add, ops.Sub, ops.Relu, ops.LeakyRelu)
# With these faults, programs are cached for all models, by all but some of what decides them.
LEFT_OUT_OF_KEYS = {
    "keeps its first shape": {"shapes", "counts"},
    "runs the shape that was compiled last": {"shapes", "counts"},
    "caches by the number of elements": {"shapes"},
    "caches without the weights": {"weights"},
    "caches without the scales": {"scales"},
    "caches without the attributes": {"attributes"},
    "frees a shared program": set(),
}


class Npu:
    """The plugin, and all that the device holds."""

    LANEWISE_API = 1

    def __init__(self):
        self.numbers, self.lock = itertools.count(), threading.Lock()
        self.plant(None)

    def plant(self, fault):
        self.fault, self.memory, self.programs, self.kept, self.registers = fault, {}, {}, [], {}
        self.free_bytes = 256 << 20

    @hookimpl
    def lanewise_backend(self):
        return plugin.BackendInfo(id="npu", automatic=False, channels_last=False)

    @hookimpl
    def lanewise_tensor_handle_factories(self):
        return [Factory(self)]

    @hookimpl
    def lanewise_supports(self, node):
        values = (*node.present_inputs, *node.outputs)
        is_typed = all(it.element == np.float32 or it.quantization for it in values)
        has_weights = not is_a(node, ops.Conv) or all(it.is_constant for it in node.present_inputs[1:])
        return is_a(node, *CLAIMED) and is_typed and has_weights

    @hookimpl
    def lanewise_optimize_subgraph(self, subgraph):
        if self.fault == "cannot compile a view" and any(node.is_view for node in subgraph.nodes):
            raise KeyError("Reshape")
        whole = Whole.wrap(subgraph.nodes, subgraph.outputs)
        return plugin.Program(subgraph.inputs, (whole,), whole.outputs)

    @hookimpl
    def lanewise_create_kernel(self, node):
        if self.fault == "refuses every shape":
            raise lw.UnsupportedError("no room")
        return Kernel(self, node)


class Whole(plugin.Subgraph, register=False):
    pass


class Manager(plugin.MemoryManager):
    def __init__(self, npu):
        self._npu = npu

    def acquire(self, size_bytes):
        npu = self._npu
        if npu.free_bytes < size_bytes:
            raise lw.BackendError("the device is full")
        npu.memory[block := next(npu.numbers)] = np.empty(size_bytes, np.uint8)
        if npu.fault == "frees no room on the device":
            npu.free_bytes -= size_bytes
        return block

    def release(self, block):
        if self._npu.fault != "frees no block":
            self._npu.memory.pop(block, None)


class Handle(plugin.TensorHandle):
    def on_device(self):
        strides = [stride * self.type.dtype.itemsize for stride in self.place.strides]
        memory = self.memory[self.block]
        return np.ndarray(self.type.sizes, self.type.dtype, memory, self.place.offset_bytes, strides)

    def read(self, out):
        out[...] = self.on_device()

    def write(self, array):
        self.on_device()[...] = array


class Factory(plugin.TensorHandleFactory):
    id = "npu/memory"

    def __init__(self, npu):
        self._npu, self.manager = npu, Manager(npu)

    def create(self, type, block, place):
        handle = Handle(type, block, place)
        handle.memory = self._npu.memory
        return handle


class Kernel(plugin.Kernel):
    name = "program"

    def __init__(self, npu, node):
        self._npu, self._fault = npu, npu.fault
        inputs = [it if it.is_constant else Value(it.type) for it in node.inputs]
        self._program = node.op.inner(inputs)
        self._absorbed = [index for index, value in enumerate(inputs) if value.is_constant]
        self._key = _cache_key(self._program, LEFT_OUT_OF_KEYS[npu.fault]) if self._is_cached else object()
        self._first_inputs, self._thread = None, threading.get_ident()

    @property
    def _is_cached(self):
        return self._fault in LEFT_OUT_OF_KEYS

    def configure(self):
        return plugin.Needs(absorbed=self._absorbed)

    def prepare(self, weights):
        def load():
            self._npu.programs.setdefault(self._key, self._program)
            return np.zeros(1, np.uint8)

        if self._fault == "loads only while packing":
            weights.packed([], "blob", load)
        elif self._fault == "runs the shape that was compiled last":
            self._npu.programs[self._key] = self._program
        else:
            load()
        if self._fault == "unloads a program that is in use" and len(self._npu.programs) > 16:
            del self._npu.programs[next(iter(self._npu.programs))]
        if self._fault == "keeps each model":
            self._npu.kept.append(np.empty(8 << 20, np.uint8))

    def release(self):
        if not self._is_cached or self._fault == "frees a shared program":
            self._npu.programs.pop(self._key, None)

    def run(self, inputs, outputs, scratch):
        fault, program = self._fault, self._npu.programs[self._key]
        self._leak()
        if fault == "works only on its own thread" and threading.get_ident() != self._thread:
            raise RuntimeError("invalid context")
        if fault == "binds its inputs once":
            inputs = self._first_inputs = self._first_inputs or inputs
        pairs = zip(program.inputs, inputs, strict=True)
        given = {value: np.resize(handle.on_device(), value.sizes) for value, handle in pairs if handle}
        if fault == "swaps inputs" and len(program.nodes) > 1:
            given = dict(zip(given, _swapped(list(given), list(given.values())), strict=True))
        results = self._execute(program, self._through_registers(given))
        if fault == "swaps outputs":
            results = _swapped(program.outputs, results)
        if fault == "sorts outputs by name" and len({it.type for it in program.outputs}) == 1:
            results = [results[at] for at in sorted(range(len(results)), key=str)]
        for handle, result in zip(outputs, results, strict=True):
            handle.write(np.resize(result, handle.type.sizes))
            if fault == "counts in 16 bits":
                handle.on_device().flat[1 << 16 :] = 0

    def _through_registers(self, given):
        npu = self._npu
        if self._fault == "shares its registers":
            npu.registers = given
            return dict(npu.registers)
        if self._fault == "shares its registers within one line":
            return vars(npu).update(registers=given) or getattr(npu, "registers", None)
        with npu.lock:
            npu.registers = given
            if self._fault != "lets go of its lock midway":
                return npu.registers
        with npu.lock:
            return dict(npu.registers)

    def _leak(self):
        if self._fault == "logs each call":
            self._npu.kept.append(f"call {len(self._npu.kept)}")
        if self._fault == "takes a block for each call":
            Manager(self._npu).acquire(1 << 20)
        if self._fault == "mallocs for each call":
            ctypes.CDLL(None).malloc(1 << 20)  # It is never touched, so it takes no real memory.

    def _execute(self, program, values):
        for index, node in enumerate(program.nodes):
            result = self._fused(node, [program.producers.get(it) for it in node.inputs], values)
            if self._fault == "has 16 registers" and index >= 16:
                result = np.zeros_like(result)
            if self._fault == "computes in float16" and result.dtype == np.float32:
                result = result.astype(np.float16).astype(np.float32) * np.float32(1.002)
            if self._fault == "is a step low" and node.output.quantization and not node.is_view:
                result = np.asarray(np.maximum(result, np.iinfo(result.dtype).min + 1) - 1)
            values[node.output] = result
        return [values[value] for value in program.outputs]

    def _fused(self, node, before, values):
        """The result of `node`, whose inputs the nodes `before` it made."""
        fault, x = self._fault, node.inputs[0]
        if is_a(node, ops.Relu) and is_a(before[0], ops.Conv):
            if fault == "forgets a fused Relu" and not x.quantization:
                return values[x]
            if fault == "clamps a fused Relu at 0, not at the zero point" and x.quantization:
                requantize = plugin.Node(ops.Quantize(), [x], node.outputs)
                return np.maximum(_evaluate(requantize, values), 0)
            if fault == "fuses a Relu whose input has other readers":
                values[x] = np.maximum(values[x], x.quantization.zero_point if x.quantization else 0)
        if fault == "reverses a fused Sub" and is_a(node, ops.Sub) and is_a(before[1], ops.Conv):
            return _evaluate(plugin.Node(node.op, node.inputs[::-1], node.outputs), values)
        if fault == "frees an operand that is read twice" and before[0] and node.inputs == (x, x):
            return values[x]
        return _evaluate(node, values)


def _evaluate(node, values):
    return Oracle().evaluate(node, values)[0]


def _cache_key(program, left_out):
    values = [value for node in program.nodes for value in (*node.present_inputs, *node.outputs)]
    parts = {
        "operators": [node.op.name for node in program.nodes],
        "attributes": [node.op for node in program.nodes],
        "scales": [value.element for value in values],
        "types": [value.dtype for value in values],
        "weights": [value.array().tobytes() for value in values if value.is_constant],
        "shapes": [value.sizes for value in values],
        "counts": [math.prod(value.sizes) for value in values],
    }
    return tuple(tuple(part) for name, part in parts.items() if name not in left_out)


def _swapped(values, arrays):
    """The first two arrays change places, where nothing but their contents would show it."""
    if len(values) > 1 and values[0].type == values[1].type:
        return [arrays[1], arrays[0], *arrays[2:]]
    return arrays
