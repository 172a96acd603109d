"""Small backends with memory of their own, which count what core asks of them."""

from collections import Counter
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np

import lanewise as lw
import lanewise_ref
from lanewise import plugin
from lanewise.plugin import hookimpl


class Cells:
    """A block that is no ndarray, so that core fails if it takes one for host memory."""

    def __init__(self, memory):
        self.memory = memory


class Manager(plugin.MemoryManager):
    def __init__(self):
        self.live = []
        self.sizes = []
        self.is_full = False

    def acquire(self, size_bytes):
        if self.is_full:
            raise lw.BackendError("the device is full")
        self.sizes.append(size_bytes)
        memory = plugin.aligned_empty(size_bytes, np.uint8, 256)
        memory.fill(0xFF)
        self.live.append(Cells(memory))
        return self.live[-1]

    def release(self, block):
        self.live.remove(block)


class Handle(plugin.TensorHandle):
    @property
    def array(self):
        if 0 in self.type.sizes:
            return np.empty(self.type.sizes, self.type.dtype)
        strides = [stride * self.type.dtype.itemsize for stride in self.place.strides]
        return np.ndarray(
            self.type.sizes, self.type.dtype, self.block.memory, self.place.offset_bytes, strides
        )

    def read(self, out):
        self.factory.counts["read"] += 1
        out[...] = self.array

    def write(self, array):
        self.factory.counts["write"] += 1
        self.array[...] = array

    def map(self, mode):
        return nullcontext(self.array) if self.factory.mappable else super().map(mode)


class Factory(plugin.TensorHandleFactory):
    def __init__(self, id, **abilities):
        self.id, self.manager, self.counts = id, Manager(), Counter()
        vars(self).update(abilities)

    def create(self, type, block, place):
        handle = Handle(type, block, place)
        handle.factory = self
        return handle

    def import_array(self, array):
        aligned = array.ctypes.data % self.alignment_bytes == 0
        self.counts["import" if aligned else "declined"] += 1
        return Cells(array) if aligned else None


class Kernel(plugin.Kernel):
    """Computes what the reference does. It first ruins its outputs, unless it said that they may overlap."""

    def __init__(self, backend, node):
        self.name = f"fake_{node.op.name}"
        self.backend, self.node = backend, node
        self.compute = lanewise_ref.lanewise_create_kernel(node=node).compute

    def configure(self):
        node, backend = self.node, self.backend
        self.in_place = backend.in_place and isinstance(node.op, plugin.Pointwise)
        operands = (*node.present_inputs, *node.outputs) if backend.gaps else ()
        return plugin.Needs(
            absorbed=[1] if node.op.name == "MatMul" and node.inputs[1].is_constant else [],
            in_place=range(len(node.inputs)) if self.in_place else (),
            gaps={value: range(value.rank) for value in operands},
        )

    def prepare(self, weights):
        def pack(array):
            self.backend.packs += 1
            return array.T.copy()

        if self.node.op.name == "MatMul" and self.node.inputs[1].is_constant:
            self.packed = weights.packed([self.node.inputs[1]], "transposed", pack)

    def run(self, inputs, outputs, scratch):
        self.backend.ran.append(self.node.op.name)
        for handle in () if self.in_place else outputs:
            handle.array[...] = 111
        arrays = [handle and handle.array for handle in inputs]
        if hasattr(self, "packed"):
            arrays[1] = self.packed.handle(()).array.T
        for handle, result in zip(outputs, self.compute(arrays), strict=True):
            handle.array[...] = result


class FakeBackend:
    """Runs the operators named in `takes`, or all. With no `factories`, it works in host memory."""

    LANEWISE_API = 1

    def __init__(self, id, takes=None, *, factories=None, rewrite=None, in_place=False, gaps=False, **info):
        self.id, self.takes, self.factories, self.rewrite = id, takes, factories, rewrite
        self.in_place, self.gaps, self.info = in_place, gaps, info
        self.ran, self.subgraphs, self.packs, self.kernels = [], [], 0, 0

    @hookimpl
    def lanewise_backend(self):
        return plugin.BackendInfo(id=self.id, **{"automatic": False, **self.info})

    @hookimpl
    def lanewise_open_device(self):
        return SimpleNamespace(description="make-believe")

    @hookimpl
    def lanewise_supports(self, node):
        if any(value.dtype == np.float16 for value in node.present_inputs) and node.op.name != "Cast":
            return "no float16"
        return self.takes is None or node.op.name in self.takes or f"only {', '.join(self.takes)}"

    @hookimpl
    def lanewise_tensor_handle_factories(self):
        return self.factories

    @hookimpl
    def lanewise_optimize_subgraph(self, subgraph):
        self.subgraphs.append([node.op.name for node in subgraph.nodes])
        return self.rewrite and self.rewrite(subgraph)

    @hookimpl
    def lanewise_create_kernel(self, node):
        self.kernels += 1
        return None if node.op.name == "Fused" else Kernel(self, node)
