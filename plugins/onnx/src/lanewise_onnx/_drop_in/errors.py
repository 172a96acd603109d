"""ONNX Runtime's exceptions. Each is, or derives from, the Lanewise error that has the same meaning."""

import lanewise as lw

__all__ = [
    "DeviceReset", "EPFail", "EngineError", "Fail", "InvalidArgument", "InvalidGraph", "InvalidProtobuf",
    "ModelLoadCanceled", "ModelLoaded", "ModelRequiresCompilation", "NoModel", "NoSuchFile", "NotFound",
    "NotImplemented", "RuntimeException",
]  # fmt: skip

# ONNX Runtime has no base class, and uses these two for whatever fits no other. So they catch everything.
Fail = RuntimeException = lw.Error
InvalidArgument = lw.InputError
NotImplemented = lw.UnsupportedError
EPFail = EngineError = lw.BackendError


class NoSuchFile(lw.ModelError):
    """The model's path leads to no file."""


class InvalidProtobuf(lw.ModelError):
    """The model is truncated, damaged or not ONNX."""


class InvalidGraph(lw.Error):
    """The model was read, but its graph cannot be compiled."""


class MalformedGraph(InvalidGraph, lw.ModelError):
    """The graph breaks ONNX's rules, or is past a limit."""


class UnsupportedGraph(InvalidGraph, lw.UnsupportedError):
    """The graph has operators or types that nothing here runs."""


class UsageError(lw.InputError, RuntimeError):
    """A mistake with an `OrtValue` or an `IOBinding`, which ONNX Runtime reports as a `RuntimeError`."""


class Terminated(lw.StoppedError, RuntimeError):
    """`terminate` ended a run. With an `IOBinding`, ONNX Runtime reports that as a `RuntimeError`."""


class MissingEntry(lw.Error, KeyError, RuntimeError):
    """No entry of that key was added to the options."""


class NeverRaised(lw.Error):
    """Stands for the failures that cannot happen here, so that programs can still name them."""


DeviceReset = ModelLoadCanceled = ModelLoaded = ModelRequiresCompilation = NoModel = NotFound = NeverRaised
