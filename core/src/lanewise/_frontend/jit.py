"""Traces a Python function into one model for each set of input shapes and types."""

from __future__ import annotations

import functools
import inspect
import pkgutil
import warnings
import weakref
from collections.abc import Callable, Hashable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack, overload

from lanewise._errors import InputError, ModelError
from lanewise._frontend.apply import as_tensor, environment
from lanewise._frontend.graph import Graph
from lanewise._frontend.symbol import Symbol
from lanewise._frontend.trace_keys import Changes, describe, is_tensor
from lanewise._ir.types import Array
from lanewise._model.compile import build
from lanewise._model.model import Model
from lanewise._model.options import CompileOptions, Options

if TYPE_CHECKING:
    from lanewise._planning.weights import SharedForms

_MAX_TRACES = 64
_TRACES_WORTH_A_WARNING = 16  # More than the levels of an image pyramid.


class _Trace(NamedTuple):
    model: Model
    result: Any  # The function's result, with each tensor's output number in its place.


class Jitted:
    """A function that runs as a model. Arrays are its inputs, and other arguments are part of the trace."""

    def __init__(self, function: Callable[..., Any], options: CompileOptions) -> None:
        functools.update_wrapper(self, function)
        self._function, self._options = function, options
        self._traces: dict[Hashable, _Trace] = {}
        self._forms: SharedForms = weakref.WeakValueDictionary()
        self._changes = Changes()

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        tensors: list[Any] = []
        key = describe(args, tensors), describe(kwargs, tensors) if kwargs else None
        for tensor in tensors:
            if isinstance(tensor, Symbol):
                return self._function(*args, **kwargs)  # Within another trace.
        trace = self._trace(key, args, kwargs)
        results = trace.model._run(tensors)
        return _filled(trace.result, results)

    def compile(self, /, *args: Any, **kwargs: Any) -> Model:
        """The model for arguments like these. Its inputs are named after the function's parameters."""
        return self._trace((describe(args, []), describe(kwargs, []) if kwargs else None), args, kwargs).model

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

    def _trace(self, key: Hashable, args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Trace:
        if not self._options.get("backends") or not self._options.get("threads"):
            key = key, environment()
        try:
            trace = self._traces.get(key)
        except TypeError as error:
            raise InputError(f"an argument that is not an array must be hashable: {error}") from error
        if trace is None:
            trace = self._traces[key] = self._make_trace(args, kwargs)
            for old in list(self._traces)[:-_MAX_TRACES]:
                self._traces.pop(old, None)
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
                "pad the input, or build a lw.Graph with a name for that size.",
                RuntimeWarning,
                stacklevel=4,  # Past `_trace`, and `__call__` or `compile`.
            )

    def _make_trace(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Trace:
        graph = Graph()
        positional = zip(_parameter_names(self._function), args, strict=False)
        symbols = [_as_inputs(graph, name, arg) for name, arg in positional]
        keywords = {name: _as_inputs(graph, name, arg) for name, arg in kwargs.items()}
        result = _as_outputs(graph, self._function(*symbols, **keywords))
        given: dict[str, Any] = dict(self._options)
        shapes, outputs = given.pop("shapes", None), given.pop("outputs", None)
        model = build(graph, Options(**given), shapes, outputs, shared=self._forms)
        return _Trace(model, result if outputs is None else tuple(range(len(model.outputs))))


@overload
def jit(function: Callable[..., Any], /, **options: Unpack[CompileOptions]) -> Jitted: ...
@overload
def jit(**options: Unpack[CompileOptions]) -> Callable[[Callable[..., Any]], Jitted]: ...
def jit(function: Callable[..., Any] | None = None, /, **options: Unpack[CompileOptions]) -> Any:
    """Trace a function, once for each set of input shapes and types, into one plan.

    Takes `compile`'s options. The function may take and return tensors, and tuples, lists and dicts of them.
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


def _as_inputs(graph: Graph, name: str, x: Any) -> Any:
    if is_tensor(x):
        array = as_tensor(x)
        return graph.input(name, array.shape, array.dtype)
    return _map_items(x, lambda key, item: _as_inputs(graph, f"{name}.{key}", item))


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
