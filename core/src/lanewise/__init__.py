"""Lanewise: neural networks and image pipelines on the CPU's vector units and on OpenCL GPUs."""

import importlib as _importlib
import typing as _typing

from lanewise import _operators as _operators  # It tells the registry where the built-in operators are.
from lanewise._backends import backends
from lanewise._errors import BackendError, Error, FallbackWarning, InputError, ModelError, UnsupportedError
from lanewise._model.compile import compile
from lanewise._model.model import Model

__all__ = [
    "BackendError", "Error", "FallbackWarning", "Graph", "InputError", "Model", "ModelError",
    "UnsupportedError", "backends", "compile", "jit", "load", "ops", "vision",
]  # fmt: skip
__version__ = "0.1.0"

for _public in (Model, compile):
    _public.__module__ = __name__  # Pickles name them by this, so they must not name a private module.

# A program that only runs model files builds no graph, so these are imported when they are first used.
if _typing.TYPE_CHECKING:
    from lanewise import ops, vision
    from lanewise._frontend.graph import Graph, load
    from lanewise._frontend.jit import jit
else:
    _FRONTEND = {"Graph": "graph", "load": "graph", "jit": "jit"}

    def __dir__():
        return sorted({*globals(), *__all__})

    def __getattr__(name):
        if name in ("ops", "plugin", "testing", "vision"):
            return _importlib.import_module(f"{__name__}.{name}")
        if name not in _FRONTEND:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(_importlib.import_module(f"{__name__}._frontend.{_FRONTEND[name]}"), name)
        return globals()[name]
