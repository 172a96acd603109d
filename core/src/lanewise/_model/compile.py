"""From a file or a graph to a model."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias, runtime_checkable

from lanewise import _backends, _loading
from lanewise._api.memory import Allocator
from lanewise._collector import collector_paused
from lanewise._errors import InputError, ModelError, out_of_memory
from lanewise._ir.graph import Network, Program
from lanewise._ir.record import replace
from lanewise._ir.types import TensorInfo, TensorType
from lanewise._ir.value import Value
from lanewise._limits import Limits
from lanewise._loading import FileSource
from lanewise._model.blueprint import Blueprint
from lanewise._model.model import Model
from lanewise._model.options import Options, input_types, select_outputs

if TYPE_CHECKING:
    from lanewise._planning.weights import SharedForms
    from lanewise._saved.reading import SavedModel


@runtime_checkable
class HasNetwork(Protocol):
    def to_network(self) -> Network: ...


Source: TypeAlias = FileSource | Network | HasNetwork


def compile(
    source: Source,
    *,
    backends: Sequence[str] | None = None,
    threads: int | None = None,
    precision: Literal["float32", "float16"] | None = None,
    shapes: Mapping[str, Sequence[int | str | None]] | None = None,
    outputs: Sequence[str] | None = None,
    options: Mapping[str, Mapping[str, Any]] | None = None,
    limits: Mapping[str, int] | None = None,
    memory: str | Allocator | None = None,
    signature: str | None = None,
) -> Model:
    """Make a runnable model from a `Graph`, from anything that `load` takes, or from a saved model.

    Args:
        backends: Exactly the backends to use, the preferred first. By default, those that are installed.
        threads: By default, the cores that this process may use.
        precision: "float32", the default, or "float16" where a backend has it.
        shapes: Fixes inputs' shapes ahead of the first run.
        outputs: The names of the values to return, intermediate ones included.
        options: For each backend, its own options, such as `{"cl": {"device": "Mali"}}`.
        limits: Raised limits, such as `{"nodes": 1_000_000}`.
        memory: The allocator of the arenas: one that a plugin lists, by name, or a `plugin.Allocator`.
        signature: Which of a TFLite file's signatures to compile. By default, its first subgraph.

    A saved model remembers the arguments that it was compiled with, but for `memory`. Those given here win.
    """
    asked = Options(backends, threads, precision, options, limits, memory)
    return build(source, asked, shapes, outputs, signature=signature)


def compile_unoptimized(source: Source, outputs: Sequence[str] | None = None) -> Model:
    """A model that runs each node, as it was written, on the reference backend: the oracle for passes."""
    reference = [it.id for it in _backends.select(None, Options().settings(), {})[1:] if it]
    return build(source, Options(reference), None, outputs, optimize=False)


@collector_paused()
def read_network(
    source: Source, limits: Limits, keywords: dict[str, Any]
) -> tuple[Network, SavedModel | None]:
    if isinstance(source, Network):
        return source, None
    if isinstance(source, HasNetwork):
        return source.to_network(), None
    from lanewise._saved.container import is_saved_model  # `import lanewise` does without json.

    file = _loading.open_file(source)
    if is_saved_model(file):
        from lanewise._saved.reading import SavedModel  # And `load` of other files does without the planner.

        saved = SavedModel(file)
        return saved.network, saved
    return _loading.import_network(file, limits, keywords), None


@contextmanager
def _reporting_lack_of_memory() -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise out_of_memory(error) from error


@_reporting_lack_of_memory()
@collector_paused()
def build(
    source: Source,
    options: Options,
    shapes: Mapping[str, Sequence[int | str | None]] | None = None,
    outputs: Sequence[str] | None = None,
    *,
    signature: str | None = None,
    optimize: bool = True,
    shared: SharedForms | None = None,
) -> Model:
    # Imported here, as they take about 14 ms, which `import lanewise` does without.
    from lanewise._lowering.lower import lower
    from lanewise._passes import pipeline
    from lanewise._passes.log import PassLog
    from lanewise._runtime.budget import bounded_folder
    from lanewise._runtime.executor import Executor

    options = options.checked()
    network, saved = _read_signature(source, Limits.from_mapping(options.limits), signature)
    if saved is not None:
        options = options.over(Options(**saved.options).checked())
    limits = Limits.from_mapping(options.limits)
    network = select_outputs(network, outputs)
    if not network.outputs:
        raise ModelError("the graph has no outputs")
    _check_size(network.program, limits)
    backends, reference = _backends.select(options.backends, options.settings(), options.options or {})
    allocator = None if options.memory is None else _allocator(options, backends)
    folder = bounded_folder(reference if optimize else None, limits)

    types = input_types(network, shapes)
    log = PassLog(() if saved is None else [it.name for it in pipeline.NEUTRAL])
    with log.recording():
        if optimize and saved is None:
            program = pipeline.optimize(network.program, types, folder)
        elif saved is not None and _is_specialized(network.program, types):
            program = network.program
        else:
            program = folder.specialize(network.program, types)
        if program is not network.program:
            _check_tensors(program, limits)
        lowered = lower(program, backends, reference, folder, optimize=optimize)
    pairs = zip(network.outputs, program.outputs, strict=True)
    network = replace(network, program=program, outputs=tuple(_refined(*pair) for pair in pairs))
    inputs = [TensorInfo.of(value.name, type) for value, type in zip(program.inputs, types, strict=True)]

    blueprint = Blueprint(network, tuple(inputs), options, backends)
    executor = Executor(lowered, backends, reference, folder, shared, allocator)
    if saved is not None:
        saved.offer_blobs(executor.resources.weights)
        if outputs is None:
            saved.offer_packed_forms(executor.resources.weights, lowered, backends)
    if all(type.is_concrete for type in types) and not executor.first_stage.keyed:
        executor.plan_ahead([type.sizes for type in types])
    return Model(blueprint, executor, log)


def _allocator(options: Options, backends: Sequence[_backends.Backend]) -> Allocator | None:
    from lanewise._model.allocators import find_allocator  # Few models need it.

    return find_allocator(options, backends)


def _read_signature(source: Source, limits: Limits, name: str | None) -> tuple[Network, SavedModel | None]:
    if name is None:
        return read_network(source, limits, {})
    if not isinstance(name, str):
        raise InputError(f"signature must be a name, not {name!r}")
    network, saved = read_network(source, limits, {"signature": name})
    if saved is not None or isinstance(source, Network | HasNetwork):
        raise InputError("a graph or a saved model has no signatures; give signature= with the original file")
    return network, saved


def _is_specialized(program: Program, types: Sequence[TensorType]) -> bool:
    """Whether a program that is already folded has these inputs, and no size that is left to infer."""
    if any(node.op.bodies() for node in program.nodes) or [it.type for it in program.inputs] != types:
        return False
    return all(value.type.is_concrete for value in (*program.inputs, *program.producers))


def _check_size(program: Program, limits: Limits) -> None:
    count, level, depth = 0, [program], 0
    while level:
        limits.check("nesting", depth, "the depth of the graph's subgraphs")
        count += sum(len(each.nodes) for each in level)
        limits.check("nodes", count, "the graph")
        level = [body for each in level for node in each.nodes for body in node.op.bodies().values()]
        depth += 1
    _check_tensors(program, limits)


def _check_tensors(program: Program, limits: Limits) -> None:
    values = {value for node in program.nodes for value in (*node.inputs, *node.outputs)}
    for value in values.union(program.inputs, program.outputs) - {None}:
        limits.check_tensor(value)


def _refined(declared: TensorInfo, value: Value) -> TensorInfo:
    """An output with the sizes that inference found, and the graph's own labels for the rest."""
    inferred = value.type.shape
    if inferred is None:
        return declared
    labels = declared.shape if len(declared.shape or ()) == len(inferred) else None
    pairs = zip(inferred, labels or [None] * len(inferred), strict=True)
    return declared._replace(shape=tuple(dim if isinstance(dim, int) else label for dim, label in pairs))
