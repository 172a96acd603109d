"""Lanewise: neural networks and image pipelines on the CPU's vector units and on OpenCL GPUs."""

import importlib as _importlib
import typing as _typing

from lanewise import _operators as _operators  # It tells the registry where the built-in operators are.
from lanewise._api.stop import Stop
from lanewise._backends import BackendStatus, backends
from lanewise._errors import (
    BackendError,
    Error,
    FallbackWarning,
    InputError,
    ModelError,
    StoppedError,
    UnsupportedError,
)
from lanewise._ir.types import Quantized, TensorInfo
from lanewise._model.compile import compile
from lanewise._model.model import Model

__all__ = [
    "BackendError", "BackendStatus", "EdgeReport", "Error", "Explanation", "FallbackWarning", "Graph",
    "HandoverReport", "InputError", "Jitted", "KernelTime", "Model", "ModelError", "NodeReport", "Profile",
    "Quantized", "RuleReport", "Session", "Stop", "StoppedError", "Symbol", "TensorInfo", "UnsupportedError",
    "backends", "compile", "jit", "load", "ops", "vision",
]  # fmt: skip
__version__ = "0.1.0"

for _public in (Model, compile):
    _public.__module__ = __name__  # Pickles name them by this, so they must not name a private module.

# A program that only runs model files needs none of these, so they are imported when they are first used.
if _typing.TYPE_CHECKING:
    from lanewise import ops, vision
    from lanewise._frontend.graph import Graph, load
    from lanewise._frontend.jit import Jitted, jit
    from lanewise._frontend.symbol import Symbol
    from lanewise._model.explain import EdgeReport, Explanation, HandoverReport, NodeReport
    from lanewise._model.profile import KernelTime, Profile
    from lanewise._model.session import Session
    from lanewise._passes.log import RuleReport
else:
    _LATE_NAMES = {
        "_frontend.graph": ["Graph", "load"],
        "_frontend.jit": ["Jitted", "jit"],
        "_frontend.symbol": ["Symbol"],
        "_model.explain": ["EdgeReport", "Explanation", "HandoverReport", "NodeReport"],
        "_model.profile": ["KernelTime", "Profile"],
        "_model.session": ["Session"],
        "_passes.log": ["RuleReport"],
    }

    def __dir__():
        return sorted({*globals(), *__all__})

    def __getattr__(name):
        if name in ("ops", "plugin", "testing", "vision"):
            return _importlib.import_module(f"{__name__}.{name}")
        for module, names in _LATE_NAMES.items():
            if name in names:
                globals()[name] = getattr(_importlib.import_module(f"{__name__}.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
