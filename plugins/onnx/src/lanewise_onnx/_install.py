"""Puts this package in the place of `onnxruntime`."""

import os
import sys

STAND_INS = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_stand_ins")
"""A folder with a package called `onnxruntime` and its metadata. `lanewise exec` finds it by an entry point.

At the front of `sys.path` it serves `import`, `importlib.metadata` and the children of `multiprocessing`.
"""


def install() -> None:
    """Make `import onnxruntime` give this package, submodules included, even if the real one is installed.

    Call it before anything imports the real one, or it raises a `lanewise.Error`.
    """
    if sys.modules.get("onnxruntime") not in (None, sys.modules["lanewise_onnx"]):
        from lanewise import Error

        raise Error(
            "the real onnxruntime is already imported: call lanewise_onnx.install() before the imports "
            "that need it, or start the program with `lanewise exec`"
        )
    sys.path[:] = [STAND_INS, *(entry for entry in sys.path if entry != STAND_INS)]
