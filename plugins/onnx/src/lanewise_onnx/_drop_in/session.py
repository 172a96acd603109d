"""`InferenceSession`, which runs a model."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

import lanewise as lw
from lanewise.plugin import Array, ModelFile
from lanewise_onnx._drop_in.descriptions import ModelMetadata, NodeArg, node_arg, read_metadata
from lanewise_onnx._drop_in.environment import PROVIDER
from lanewise_onnx._drop_in.options import SessionOptions
from lanewise_onnx._drop_in.run_options import RunOptions
from lanewise_onnx._proto import FIRST_IR_WITH_OVERRIDES, ValueInfo
from lanewise_onnx._structured import open_model
from lanewise_onnx._tensors import Tensor
from lanewise_onnx._wire import Source


class InferenceSession:
    """A compiled model. Whatever `providers` says, it runs on `backends`, or on the default ones."""

    def __init__(
        self,
        path_or_bytes: str | os.PathLike[str] | bytes,
        sess_options: SessionOptions | None = None,
        providers: Sequence[str | tuple[str, Mapping[str, Any]]] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        *,
        backends: Sequence[str] | None = None,
        **ignored: Any,
    ) -> None:
        source = Path(path_or_bytes) if isinstance(path_or_bytes, str | os.PathLike) else path_or_bytes
        if not isinstance(source, Path | bytes):
            raise lw.InputError(f"a session needs a path or bytes, not {type(source).__name__}")
        self._options = sess_options or SessionOptions()
        threads = self._options.intra_op_num_threads
        self._model = open_model(source, backends=backends, threads=threads if threads > 0 else None)
        self._source = source
        self._metadata = read_metadata(ModelFile(source))

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, ArrayLike],
        run_options: RunOptions | None = None,
    ) -> list[Array]:
        """The outputs called `output_names`, or all of them."""
        outputs = self._model.run(input_feed)
        if not output_names:
            return list(outputs.values())
        try:
            return [outputs[name] for name in output_names]
        except KeyError as error:
            raise lw.InputError(f"there is no output {error}; the outputs are {list(outputs)}") from None

    def get_inputs(self) -> list[NodeArg]:
        return list(map(node_arg, self._model.inputs))

    def get_outputs(self) -> list[NodeArg]:
        return list(map(node_arg, self._model.outputs))

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The initialisers that the file also lists as inputs, which a feed may replace."""
        model = Source(ModelFile(self._source)).root()
        names = {Tensor(message).name for message in model.child(7).children(5)}
        listed = map(ValueInfo.parse, model.child(7).children(11))
        return [
            node_arg(it) for it in listed if it.name in names and model.integer(1) >= FIRST_IR_WITH_OVERRIDES
        ]

    def get_modelmeta(self) -> ModelMetadata:
        return self._metadata

    def get_session_options(self) -> SessionOptions:
        return self._options

    def get_providers(self) -> list[str]:
        return [PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {PROVIDER: {}}

    def set_providers(self, providers: Any = None, provider_options: Any = None) -> None:
        """Has no effect."""

    def disable_fallback(self) -> None:
        """Has no effect."""

    def enable_fallback(self) -> None:
        """Has no effect."""
