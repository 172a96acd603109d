"""The options of a session."""

from __future__ import annotations

import enum
from dataclasses import dataclass, field, fields

import lanewise as lw
from lanewise_onnx._drop_in.errors import MissingEntry


class GraphOptimizationLevel(enum.IntEnum):
    """Accepted, but without effect."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    """Accepted, but without effect."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    """Accepted, but without effect."""

    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


@dataclass(eq=False)  # Programs use them as keys of their caches of sessions.
class SessionOptions:
    """The options of a session. Those that are not listed here have no effect.

    Attributes:
        intra_op_num_threads: Lanewise's `threads`, with 0 for the default.
        enable_profiling: Whether the session records a profile, for `end_profiling` to write.
        profile_file_prefix: The start of that file's path.
    """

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
    _named_sizes: dict[str, int] = field(default_factory=dict, init=False, repr=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Only "session.model_external_initializers_file_folder_path" has an effect.

        It is the folder of the model's external data, which a model that is given as bytes needs.
        """
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        """The value that was added for `key`."""
        if key not in self._entries:
            raise MissingEntry(f"the options have no entry {key!r}")
        return self._entries[key]

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """Describe the dimension `name` as `size`. Each set of shapes gets a plan of its own anyway."""
        self._named_sizes[name] = size

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        """Not needed: each set of shapes gets a plan of its own."""

    def register_custom_ops_library(self, library_path: str) -> None:
        """Has no effect. A model that needs the library's operators is refused, with their names."""

    def has_providers(self) -> bool:
        """Always false."""
        return False

    def add_initializer(self, *weights: object) -> None:
        """Refused, since ignoring it would run the model with other weights than were meant."""
        raise lw.UnsupportedError("weights cannot come from SessionOptions; save them in the model's files")

    add_external_initializers = add_external_initializers_from_files_in_memory = add_initializer


def as_session_options(given: object) -> SessionOptions:
    """A program that uses both runtimes may pass ONNX Runtime's own, whose attributes are copied."""
    if isinstance(given, SessionOptions):
        return given
    if not hasattr(given, "intra_op_num_threads"):
        raise lw.InputError(f"sess_options must be a SessionOptions, not {type(given).__name__}")
    names = [it.name for it in fields(SessionOptions) if it.init and hasattr(given, it.name)]
    return SessionOptions(**{name: getattr(given, name) for name in names})
