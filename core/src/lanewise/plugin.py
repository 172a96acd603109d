"""Everything that a backend, an importer or a custom operator may use."""

from lanewise import _operators as operators
from lanewise._api.files import Fetcher, Importer, ModelFile
from lanewise._api.hookspecs import BackendInfo, Device, Settings, hookimpl
from lanewise._api.host import HOST, HostKernel, aligned_empty
from lanewise._api.kernel import Call, Kernel, Needs, Task, Weights
from lanewise._api.memory import (
    FIXED,
    Block,
    MemoryManager,
    Operand,
    Place,
    TensorHandle,
    TensorHandleFactory,
)
from lanewise._api.registry import TensorHandleFactoryRegistry
from lanewise._ir.builder import Builder
from lanewise._ir.constant import Constant
from lanewise._ir.graph import Network, Node, Program
from lanewise._ir.op import Op, Pointwise, Spatial
from lanewise._ir.types import (
    Array,
    Dim,
    DType,
    Element,
    Quantized,
    Shape,
    TensorInfo,
    TensorType,
    dense_strides,
)
from lanewise._ir.value import Unknown, Value
from lanewise._limits import Limits
from lanewise._operators.fused import RESULT, Fused, Link
from lanewise._passes.epilogues import fuse_epilogues
from lanewise._passes.rules import Rewriter, Rule, rewrite, rule

__all__ = [
    "FIXED", "HOST", "RESULT", "Array", "BackendInfo", "Block", "Builder", "Call", "Constant", "DType",
    "Device", "Dim", "Element", "Fetcher", "Fused", "HostKernel", "Importer", "Kernel", "Limits", "Link",
    "MemoryManager", "ModelFile", "Needs", "Network", "Node", "Op", "Operand", "Place", "Pointwise",
    "Program", "Quantized", "Rewriter", "Rule", "Settings", "Shape", "Spatial", "Task", "TensorHandle",
    "TensorHandleFactory", "TensorHandleFactoryRegistry", "TensorInfo", "TensorType", "Unknown", "Value",
    "Weights", "aligned_empty", "dense_strides", "fuse_epilogues", "hookimpl", "operators", "rewrite", "rule",
]  # fmt: skip
