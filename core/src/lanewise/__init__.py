"""Lanewise: neural networks and image pipelines on the CPU's vector units and on OpenCL GPUs."""

import importlib as _importlib
import typing as _typing

from lanewise._backends import backends
from lanewise._errors import BackendError, Error, FallbackWarning, InputError, ModelError, UnsupportedError
from lanewise._frontend.graph import Graph, load
from lanewise._frontend.jit import jit
from lanewise._model.compile import compile
from lanewise._model.model import Model
from lanewise._saved.names import serve_pickled_modules as _serve_pickled_modules

__all__ = [
    "BackendError", "Error", "FallbackWarning", "Graph", "InputError", "Model", "ModelError",
    "UnsupportedError", "backends", "compile", "jit", "load", "ops", "vision",
]  # fmt: skip
__version__ = "0.1.0"

for _public in (Graph, Model, compile, jit):
    _public.__module__ = __name__  # Pickles name them by this, so they must not name a private module.
_serve_pickled_modules()

if _typing.TYPE_CHECKING:
    from lanewise import ops, vision
else:

    def __getattr__(name):
        if name in ("ops", "plugin", "testing", "vision"):
            return _importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
