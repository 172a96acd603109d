"""Runs nodes through the backend's hooks alone, with every operand ending at an unmapped page."""

import ctypes
import math
import mmap

import numpy as np

import lanewise_neon as backend
from lanewise.plugin import (
    FIXED,
    HOST,
    Builder,
    Call,
    Operand,
    Place,
    Settings,
    TensorType,
    Value,
    aligned_empty,
    dense_strides,
)

_mprotect = ctypes.CDLL(None).mprotect
_mprotect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]


def fenced(shape, dtype):
    """An array of 0xFF bytes, which are NaN as floats, that ends where the next access would fault."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    end = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, end + mmap.PAGESIZE), np.uint8)
    memory[:end] = 0xFF
    assert _mprotect(memory.ctypes.data + end, mmap.PAGESIZE, 0) == 0
    return memory[end - size : end].view(dtype).reshape(shape)


class _Weights:
    def packed(self, sources, form, pack):
        made = pack(*(source.array() for source in sources))
        array = aligned_empty(made.shape, made.dtype)
        array[...] = made
        place = Place(FIXED, 0, dense_strides(array.shape))
        return Operand(TensorType(array.dtype, array.shape), HOST, place, array)


class _Run:
    def __init__(self, threads):
        self.device = backend.lanewise_open_device(Settings(threads=threads))
        self.blocks, self.operands, self.calls = [], {}, []

    def place(self, type):
        self.blocks.append(fenced(type.sizes, type.dtype))
        return Operand(type, HOST, Place(len(self.blocks) - 1, 0, dense_strides(type.sizes)))

    def fill(self, value, array):
        self.operands[value] = self.place(value.type)
        self.blocks[-1][...] = array

    def operand(self, value):
        if value not in self.operands:
            self.fill(value, value.array())
        return self.operands[value]

    def add(self, node):
        if node.op.is_view(*node.inputs):
            source, type = self.operand(node.inputs[0]), node.output.type
            place = source.place._replace(strides=dense_strides(type.sizes))
            self.operands[node.output] = Operand(type, HOST, place)
            return
        kernel = backend.lanewise_create_kernel(node, self.device)
        if kernel is None:
            parts = Builder()
            results = node.op.expand(parts, *node.inputs)
            assert results, backend.lanewise_supports(node, self.device)
            for part in parts.nodes:
                self.add(part)
            self.operands.update(zip(node.outputs, map(self.operand, results), strict=False))
            return
        needs = kernel.configure()
        kernel.prepare(_Weights())
        inputs = [
            None if value is None or index in needs.absorbed else self.operand(value)
            for index, value in enumerate(node.inputs)
        ]
        outputs = [self.operands.setdefault(value, self.place(value.type)) for value in node.outputs]
        scratch = self.place(TensorType(np.dtype(np.uint8), (-(-needs.scratch_bytes // 64) * 64,)))
        if any(output.type.size_bytes for output in outputs):
            self.calls.append(Call(kernel, tuple(inputs), tuple(outputs), scratch))


def run_program(program, *arrays, threads=1, kernels=None):
    """The outputs of a `Program` of concrete shapes. The names of its kernels are added to `kernels`."""
    run = _Run(threads)
    for value, array in zip(program.inputs, arrays, strict=True):
        run.fill(value, array)
    program = backend.lanewise_optimize_subgraph(program, run.device)
    for node in program.nodes:
        run.add(node)
    backend.lanewise_link(run.calls, run.device)(run.blocks)
    if kernels is not None:
        kernels += [call.kernel.name for call in run.calls]
    return [run.blocks[run.operand(value).place.slot].reshape(value.sizes) for value in program.outputs]


def run_node(op, *inputs, element=None, **options):
    """One node's output, or a list of several. An array is an input, and `Value.of(array)` a constant."""
    arrays = [each for each in inputs if isinstance(each, np.ndarray)]
    values = [Value(TensorType(x.dtype, x.shape)) if isinstance(x, np.ndarray) else x for x in inputs]
    builder = Builder()
    outputs = builder.add_all(op, values, elements=element and [element])
    program = builder.program([value for value in values if value and not value.is_constant], outputs)
    results = run_program(program, *arrays, **options)
    return results[0] if len(results) == 1 else results
