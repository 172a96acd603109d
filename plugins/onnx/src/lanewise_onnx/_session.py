"""The part of ONNX Runtime's Python interface that inference scripts use."""

from __future__ import annotations

import enum
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

import lanewise as lw
from lanewise.plugin import Array, Dim, ModelFile, TensorInfo
from lanewise_onnx._dtypes import type_name
from lanewise_onnx._proto import FIRST_IR_WITH_OVERRIDES, ValueInfo
from lanewise_onnx._structured import open_model
from lanewise_onnx._tensors import Tensor
from lanewise_onnx._wire import VARINT, Source

_PROVIDER = "CPUExecutionProvider"


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


@dataclass
class SessionOptions:
    """`intra_op_num_threads` is Lanewise's `threads`, with 0 for the default. The rest have no effect."""

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    optimized_model_filepath: str = ""
    profile_file_prefix: str = "onnxruntime_profile_"
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return self._entries[key]

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """Not needed: each set of shapes gets a plan of its own."""

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        """Not needed: each set of shapes gets a plan of its own."""


@dataclass
class RunOptions:
    """None of these has an effect."""

    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    only_execute_path_to_fetches: bool = False
    terminate: bool = False
    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return self._entries[key]


@dataclass(frozen=True)
class NodeArg:
    """An input or an output."""

    name: str
    type: str  # Such as "tensor(float)".
    shape: list[Dim]  # Empty where the rank is unknown.


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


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
        self._metadata = _read_metadata(ModelFile(source))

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
        return list(map(_node_arg, self._model.inputs))

    def get_outputs(self) -> list[NodeArg]:
        return list(map(_node_arg, self._model.outputs))

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The initialisers that the file also lists as inputs, which a feed may replace."""
        model = Source(ModelFile(self._source)).root()
        names = {Tensor(message).name for message in model.child(7).children(5)}
        listed = map(ValueInfo.parse, model.child(7).children(11))
        return [
            _node_arg(it) for it in listed if it.name in names and model.integer(1) >= FIRST_IR_WITH_OVERRIDES
        ]

    def get_modelmeta(self) -> ModelMetadata:
        return self._metadata

    def get_session_options(self) -> SessionOptions:
        return self._options

    def get_providers(self) -> list[str]:
        return [_PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {_PROVIDER: {}}

    def set_providers(self, providers: Any = None, provider_options: Any = None) -> None:
        """Has no effect."""

    def disable_fallback(self) -> None:
        """Has no effect."""

    def enable_fallback(self) -> None:
        """Has no effect."""


def get_available_providers() -> list[str]:
    return [_PROVIDER]


def get_all_providers() -> list[str]:
    return [_PROVIDER]


def get_device() -> str:
    return "CPU"


def set_default_logger_severity(level: int) -> None:
    """Has no effect: Lanewise keeps no log."""


def set_default_logger_verbosity(level: int) -> None:
    """Has no effect: Lanewise keeps no log."""


def disable_telemetry_events() -> None:
    """Has no effect: Lanewise sends none."""


def _node_arg(info: TensorInfo | ValueInfo) -> NodeArg:
    return NodeArg(info.name, _type_name(info), list(info.shape or ()))


def _type_name(info: TensorInfo | ValueInfo) -> str:
    if isinstance(info, TensorInfo):
        return type_name(info.dtype)
    if content := info.inside_optional:
        return f"optional({_type_name(content)})"
    return f"seq({_type_name(item)})" if (item := info.inside_sequence) else type_name(info.type.dtype)


def _read_metadata(file: ModelFile) -> ModelMetadata:
    model = Source(file).root()
    graph = model.child(7)
    return ModelMetadata(
        producer_name=model.text(2),
        graph_name=graph.text(2),
        graph_description=graph.text(10),
        domain=model.text(4),
        description=model.text(6),
        version=model.integer(5) if model.has(5, VARINT) else 2**63 - 1,  # ONNX Runtime's "none".
        custom_metadata_map=model.pairs(14),
    )
