"""TFLite models for Lanewise, and a stand-in for the interpreter of `tflite_runtime` and LiteRT."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lanewise_tflite._install import install
    from lanewise_tflite.interpreter import Interpreter, OpResolverType, load_delegate

__all__ = ["Interpreter", "OpResolverType", "install", "load_delegate"]

if not TYPE_CHECKING:
    # Every Lanewise process imports this package to find the importer, and few want the rest.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = "_install" if name == "install" else "interpreter"
        return getattr(importlib.import_module(f"lanewise_tflite.{module}"), name)
