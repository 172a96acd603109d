"""Puts this package in the place of `tflite_runtime` and `ai_edge_litert`."""

import os
import sys

_PACKAGE = os.path.dirname(os.path.abspath(__file__))

STAND_INS = os.path.join(_PACKAGE, "_stand_ins")
"""A folder with packages of those names and their metadata. `lanewise exec` finds it by an entry point.

At the front of `sys.path` it serves `import`, `importlib.metadata` and the children of `multiprocessing`.
"""


def install() -> None:
    """Make `tflite_runtime.interpreter` and `ai_edge_litert.interpreter` give this package's `Interpreter`.

    Call it before anything imports the real ones, or it raises a `lanewise.Error`.
    """
    for name in ("tflite_runtime", "ai_edge_litert"):
        module = sys.modules.get(name)
        if module is not None and not str(getattr(module, "__file__", "")).startswith(_PACKAGE):
            from lanewise import Error

            raise Error(
                f"the real {name} is already imported: call lanewise_tflite.install() before the imports "
                "that need it, or start the program with `lanewise exec`"
            )
    sys.path[:] = [STAND_INS, *(entry for entry in sys.path if entry != STAND_INS)]


def is_installed() -> bool:
    return STAND_INS in sys.path
