"""The half of `InferenceSession` that loads a model and describes it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

import lanewise as lw
from lanewise_onnx._drop_in.descriptions import (
    ModelMetadata,
    NodeArg,
    node_arg,
    read_metadata,
    read_overridable,
    reported_shapes,
)
from lanewise_onnx._drop_in.environment import PROVIDER
from lanewise_onnx._drop_in.loading import compile_file, open_file
from lanewise_onnx._drop_in.options import SessionOptions
from lanewise_onnx._wire import Source


class DescribedSession:
    """Packages read the private attributes of ONNX Runtime's session, so these have the same names."""

    def __init__(
        self, model: str | os.PathLike[str] | bytes, options: SessionOptions, backends: Sequence[str] | None
    ) -> None:
        if not isinstance(model, str | os.PathLike | bytes):
            raise lw.InputError(f"a session needs a path or bytes, not {type(model).__name__}")
        self._model_bytes = model if isinstance(model, bytes) else None
        self._model_path = None if isinstance(model, bytes) else os.fspath(model)
        file = open_file(model if isinstance(model, bytes) else Path(model), options)
        self._sess = compile_file(file, options, backends)
        self._sess_options = options
        root = Source(file).root()
        self._model_meta = read_metadata(root)
        self._overridable_initializers = read_overridable(root, {it.name for it in self._sess.inputs})
        self._providers = [PROVIDER]
        self._provider_options: dict[str, dict[str, str]] = {PROVIDER: {}}
        tensors = (*self._sess.inputs, *self._sess.outputs)
        self._reported_shapes = reported_shapes(root, tensors, options._named_sizes)

    def get_inputs(self) -> list[NodeArg]:
        """The inputs that a run needs."""
        return [node_arg(info, self._reported_shapes[info.name]) for info in self._sess.inputs]

    def get_outputs(self) -> list[NodeArg]:
        """The outputs, in the order in which a run gives them."""
        return [node_arg(info, self._reported_shapes[info.name]) for info in self._sess.outputs]

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The initialisers that the file also lists as inputs, which a feed may replace."""
        return list(self._overridable_initializers)

    _inputs_meta = property(get_inputs)
    _outputs_meta = property(get_outputs)

    def get_modelmeta(self) -> ModelMetadata:
        """What the file says of itself."""
        return self._model_meta

    def get_session_options(self) -> SessionOptions:
        """The options that the session was made with."""
        return self._sess_options

    def get_providers(self) -> list[str]:
        """Always `["CPUExecutionProvider"]`, whichever backends run the model."""
        return list(self._providers)

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        """The options of each provider, which are none."""
        return {name: {} for name in self._providers}

    def set_providers(self, providers: object = None, provider_options: object = None) -> None:
        """Has no effect."""

    def disable_fallback(self) -> None:
        """Has no effect."""

    def enable_fallback(self) -> None:
        """Has no effect."""
