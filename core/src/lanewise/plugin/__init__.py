"""Everything that a backend, an importer or a custom operator may use."""

import importlib as _importlib
import typing as _typing

from lanewise._api.attributes import parse_attributes
from lanewise._api.files import Fetcher, Importer, ModelFile
from lanewise._api.hookspecs import BackendInfo, Device, Settings, hookimpl
from lanewise._api.host import HOST, HostKernel, aligned_empty
from lanewise._api.kernel import BindableTask, Call, Kernel, Needs, Task, TaskTemplate, Weights
from lanewise._api.kernel_table import KernelTable
from lanewise._api.loops import (
    InnerLoop,
    LoopBody,
    LoopDriver,
    LoopPlan,
    LoopStage,
    LoopState,
    StageTemplate,
    Turns,
)
from lanewise._api.memory import (
    FIXED,
    Allocator,
    Block,
    MemoryManager,
    Operand,
    Place,
    TensorHandle,
    TensorHandleFactory,
)
from lanewise._api.refusals import Refusals
from lanewise._api.registry import TensorHandleFactoryRegistry
from lanewise._api.stop import CURRENT_STOP
from lanewise._api.subgraph_kernel import SubgraphKernel
from lanewise._ir.builder import Builder
from lanewise._ir.constant import Constant
from lanewise._ir.graph import Network, Node, Program, is_a
from lanewise._ir.op import Op, Pointwise, Spatial
from lanewise._ir.size import TracedSize, hint, max_size, min_size
from lanewise._ir.tape import Replay, Tape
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
from lanewise._operators.composite import Composite, Subgraph
from lanewise._operators.fused import RESULT, Fused, Link, anchor_of
from lanewise._operators.geometry import Geometry, WindowAxis
from lanewise._passes.epilogues import fuse_epilogues
from lanewise._passes.layout import choose_layouts
from lanewise._passes.manager import Pass, run_passes
from lanewise._passes.rules import Decline, Rewriter, Rule, rewrite, rule
from lanewise._windows.access import AccessWindow, RectangleAccess, StaticAccess, TransposedAccess, fit_window
from lanewise._windows.region import BorderSize, PaddedLayout, ValidRegion
from lanewise._windows.window import Span, Window
from lanewise.plugin import operators

__all__ = [
    "CURRENT_STOP",
    "FIXED",
    "HOST",
    "RESULT",
    "AccessWindow",
    "Allocator",
    "Array",
    "BackendInfo",
    "BindableTask",
    "Block",
    "BorderSize",
    "BoundSession",
    "Builder",
    "Call",
    "Composite",
    "Constant",
    "DType",
    "Decline",
    "Device",
    "Dim",
    "Element",
    "Fetcher",
    "Fused",
    "Geometry",
    "HostKernel",
    "Importer",
    "InnerLoop",
    "Kernel",
    "KernelTable",
    "Limits",
    "Link",
    "LoopBody",
    "LoopDriver",
    "LoopPlan",
    "LoopStage",
    "LoopState",
    "MemoryManager",
    "ModelFile",
    "Needs",
    "Network",
    "Node",
    "Op",
    "Operand",
    "PaddedLayout",
    "Pass",
    "Place",
    "Pointwise",
    "Program",
    "Quantized",
    "RectangleAccess",
    "Refusals",
    "Replay",
    "Rewriter",
    "Rule",
    "Settings",
    "Shape",
    "Span",
    "Spatial",
    "StageTemplate",
    "StaticAccess",
    "Subgraph",
    "SubgraphKernel",
    "Tape",
    "Task",
    "TaskTemplate",
    "TensorHandle",
    "TensorHandleFactory",
    "TensorHandleFactoryRegistry",
    "TensorInfo",
    "TensorType",
    "TracedSize",
    "TransposedAccess",
    "Turns",
    "Unknown",
    "ValidRegion",
    "Value",
    "Weights",
    "Window",
    "WindowAxis",
    "aligned_empty",
    "anchor_of",
    "choose_layouts",
    "dense_strides",
    "fit_window",
    "fuse_epilogues",
    "hint",
    "hookimpl",
    "is_a",
    "max_size",
    "min_size",
    "open_destination",
    "operators",
    "parse_attributes",
    "rewrite",
    "rule",
    "run_passes",
]  # fmt: skip

# A program that only loads graphs does without these, and one of them needs the planner.
if _typing.TYPE_CHECKING:
    from lanewise._model.session import BoundSession
    from lanewise._saved.destination import open_destination
else:
    _LATE = {"BoundSession": "lanewise._model.session", "open_destination": "lanewise._saved.destination"}

    def __getattr__(name):
        if name not in _LATE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(_importlib.import_module(_LATE[name]), name)
