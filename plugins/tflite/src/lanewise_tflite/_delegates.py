"""Delegates, with which LiteRT hands nodes to an accelerator. Here backends do that."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping

import lanewise as lw
from lanewise_tflite._install import is_installed

NO_DELEGATES = "Lanewise ignores delegates; choose where the model runs with Interpreter(backends=...)"


class Delegate:
    """What `load_delegate` gives. `Interpreter` accepts it, and does not use it."""


class NoEdgeTpu(lw.BackendError, ValueError, OSError):
    """LiteRT raises ValueError if the device is missing, and OSError if its library is."""


def load_delegate(library: str, options: Mapping[str, object] | None = None) -> Delegate:
    """Warns, and loads nothing.

    After `install`, it raises for the Edge TPU's `library`. Scripts try that to see whether they have the
    device, and would go on to pick a file that only the device can run.
    """
    if is_installed() and "edgetpu" in os.path.basename(str(library)).lower():
        raise NoEdgeTpu(f"Failed to load delegate from {library}: Lanewise cannot drive an Edge TPU")
    warnings.warn(NO_DELEGATES, stacklevel=2)
    return Delegate()
