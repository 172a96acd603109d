"""Traces a Python function into one model for all the sizes at which it does the same."""

from __future__ import annotations

import functools
import inspect
import pkgutil
import warnings
import weakref
from collections.abc import Callable, Hashable, Iterator
from typing import TYPE_CHECKING, Any, Unpack, overload

from lanewise._errors import InputError, ModelError
from lanewise._frontend.apply import as_tensor
from lanewise._frontend.eager import environment
from lanewise._frontend.graph import Graph
from lanewise._frontend.symbol import Symbol
from lanewise._frontend.trace_keys import Changes, describe, is_tensor
from lanewise._frontend.traces import TraceCache, TracedCall, network_at
from lanewise._ir.types import Array, Shape
from lanewise._model.compile import build
from lanewise._model.model import Model
from lanewise._model.options import CompileOptions, Options

if TYPE_CHECKING:
    from lanewise._planning.weights import SharedForms

_MAX_MODELS = 64  # Of one trace, each for the sizes that `Jitted.compile` was given.
_TRACES_WORTH_A_WARNING = 16  # More than the levels of an image pyramid.


class _Trace:
    """A function's graph, which is compiled when it is first needed."""

    def __init__(
        self, graph: Graph, result: Any, call: TracedCall, options: CompileOptions, forms: SharedForms
    ) -> None:
        self._program, self._names = graph.to_network().program, [info.name for info in graph.outputs]
        self._call, self._options, self._forms = call, options, forms
        self._models: dict[tuple[Shape, ...], Model] = {}
        self._open_model: Model | None = None  # For every size that the trace serves.
        self._result = result  # The function's, with each tensor's output number in its place.

    def run(self, tensors: list[Any]) -> Any:
        results = (self._open_model or self._compile_open())._run(tensors)
        return _filled(self._result, results) if self._options.get("outputs") is None else tuple(results)

    def model_at(self, shapes: tuple[Shape, ...]) -> Model:
        if (model := self._models.get(shapes)) is None:
            given: dict[str, Any] = dict(self._options)
            fixed, outputs = given.pop("shapes", None), given.pop("outputs", None)
            network = network_at(self._program, shapes, self._names)
            model = self._models[shapes] = build(
                network, Options(**given), fixed, outputs, shared=self._forms
            )
            for old in list(self._models)[:-_MAX_MODELS]:
                self._models.pop(old, None)
        return model

    def _compile_open(self) -> Model:
        model = self.model_at(tuple(self._call.open_shape(value.shape) for value in self._program.inputs))
        self._call.replay_with(model)
        self._open_model = model
        return model


class Jitted:
    """A function that runs as a model. Arrays are its inputs, and other arguments are part of the trace."""

    def __init__(self, function: Callable[..., Any], options: CompileOptions) -> None:
        functools.update_wrapper(self, function)
        self._function, self._options = function, options
        self._traces = TraceCache[_Trace]()
        self._forms: SharedForms = weakref.WeakValueDictionary()
        self._changes = Changes()

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        tensors: list[Any] = []
        key = describe(args, tensors), describe(kwargs, tensors) if kwargs else None
        for tensor in tensors:
            if isinstance(tensor, Symbol):
                return self._function(*args, **kwargs)  # Within another trace.
        return self._trace(key, tensors, args, kwargs).run(tensors)

    def compile(self, /, *args: Any, **kwargs: Any) -> Model:
        """The model for just these shapes. Its inputs are named after the function's parameters."""
        tensors: list[Any] = []
        key = describe(args, tensors), describe(kwargs, tensors) if kwargs else None
        return self._trace(key, tensors, args, kwargs).model_at(tuple(tensor.shape for tensor in tensors))

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else functools.partial(self, instance)

    def __reduce__(self) -> str | tuple[Any, ...]:
        """By name where a decorator left it in its function's place. Traces are made again."""
        try:
            name: str = vars(self)["__qualname__"]
            if pkgutil.resolve_name(f"{self.__module__}:{name}") is self:
                return name
        except (AttributeError, ImportError, KeyError, ValueError):  # It has no name, or a local one.
            pass
        return functools.partial(jit, **self._options), (self._function,)

    def _trace(
        self, key: Hashable, tensors: list[Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> _Trace:
        if not self._options.get("backends") or not self._options.get("threads"):
            key = key, environment()
        sizes: list[int] = []
        for tensor in tensors:
            sizes += tensor.shape
        try:
            trace = self._traces.find(key, sizes)
        except TypeError as error:
            raise InputError(f"an argument that is not an array must be hashable: {error}") from error
        if trace is None:
            call = TracedCall(sizes)
            trace = self._make_trace(call, args, kwargs)
            self._traces.add(key, call, trace)
            self._warn_of_many_traces(args, kwargs)
        return trace

    def _warn_of_many_traces(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        if self._changes.traces >= _TRACES_WORTH_A_WARNING:
            return
        self._changes.record(dict(zip(_parameter_names(self._function), args, strict=False), **kwargs))
        if self._changes.traces == _TRACES_WORTH_A_WARNING:
            name = getattr(self._function, "__qualname__", type(self._function).__name__)
            warnings.warn(
                f"jit has traced and compiled {name} {self._changes.traces} times: {self._changes.cause()}. "
                "Pass a number that changes as an array, such as np.float32(x). For a size that changes, "
                "use lw.ops.shape(x) or -1 in place of x.shape, or pad the input.",
                RuntimeWarning,
                stacklevel=4,  # Past `_trace`, and `__call__` or `compile`.
            )

    def _make_trace(self, call: TracedCall, args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Trace:
        graph = Graph()
        positional = zip(_parameter_names(self._function), args, strict=False)
        symbols = [_as_inputs(graph, call, name, arg) for name, arg in positional]
        keywords = {name: _as_inputs(graph, call, name, arg) for name, arg in kwargs.items()}
        result = _as_outputs(graph, self._function(*symbols, **keywords))
        if self._options.get("shapes"):
            call.pin()
        call.finish(Options(self._options.get("backends")).checked().backends)
        return _Trace(graph, result, call, self._options, self._forms)


@overload
def jit(function: Callable[..., Any], /, **options: Unpack[CompileOptions]) -> Jitted: ...
@overload
def jit(**options: Unpack[CompileOptions]) -> Callable[[Callable[..., Any]], Jitted]: ...
def jit(function: Callable[..., Any] | None = None, /, **options: Unpack[CompileOptions]) -> Any:
    """Trace a function into one plan, once for each set of input types and ranks.

    Takes `compile`'s options. The function may take and return tensors, and tuples, lists and dicts of them.
    One that reads `x.shape` is traced again for each size.
    """
    if unknown := options.keys() - CompileOptions.__annotations__.keys():
        raise InputError(
            f"unknown option {min(unknown)!r}; jit takes {', '.join(CompileOptions.__annotations__)}"
        )
    return functools.partial(jit, **options) if function is None else Jitted(function, options)


def _parameter_names(function: Callable[..., Any]) -> Iterator[str]:
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            yield parameter.name
    yield from (f"arg{number}" for number in range(1 << 30))


def _as_inputs(graph: Graph, call: TracedCall, name: str, x: Any) -> Any:
    if is_tensor(x):
        array = as_tensor(x)
        return graph._traced_input(name, call.take_shape(array.ndim), array.dtype)
    return _map_items(x, lambda key, item: _as_inputs(graph, call, f"{name}.{key}", item))


def _as_outputs(graph: Graph, result: Any, name: str = "") -> Any:
    if hasattr(result, "__array__"):
        graph.output(name or "output", result)
        return len(graph.outputs) - 1
    if not isinstance(result, tuple | list | dict):
        raise ModelError(f"a traced function must return tensors, not {type(result).__name__}")
    prefix = f"{name}." if name else "" if isinstance(result, dict) else "output."
    return _map_items(result, lambda key, item: _as_outputs(graph, item, f"{prefix}{key}"))


def _filled(result: Any, arrays: list[Array]) -> Any:
    return arrays[result] if type(result) is int else _map_items(result, lambda _, it: _filled(it, arrays))


def _map_items(x: Any, transform: Callable[[Any, Any], Any]) -> Any:
    """A container like `x` with `transform(key or position, item)` for each item. Others stay."""
    if isinstance(x, dict):
        return {key: transform(key, item) for key, item in x.items()}
    if isinstance(x, tuple | list):
        return getattr(x, "_make", type(x))(transform(at, item) for at, item in enumerate(x))
    return x


jit.__module__ = "lanewise"  # Pickles name it by this, so it must not be a private module.
