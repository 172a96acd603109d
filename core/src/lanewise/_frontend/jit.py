"""Traces a Python function into one model for each set of input shapes and types."""

from __future__ import annotations

import functools
import inspect
import weakref
from collections.abc import Callable, Hashable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack, overload

import numpy as np

from lanewise._errors import InputError, ModelError
from lanewise._frontend.apply import as_tensor, environment
from lanewise._frontend.graph import Graph
from lanewise._frontend.symbol import Symbol
from lanewise._ir.types import Array
from lanewise._model.compile import build
from lanewise._model.model import Model
from lanewise._model.options import CompileOptions, Options

if TYPE_CHECKING:
    from lanewise._runtime.weights import SharedForms

_MOST_TRACES = 64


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

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        tensors: list[Any] = []
        key = _describe(args, tensors), _describe(kwargs, tensors) if kwargs else None
        if Symbol in map(type, tensors):
            return self._function(*args, **kwargs)  # Within another trace.
        trace = self._trace(key, args, kwargs)
        results = trace.model._run(tensors)
        return _filled(trace.result, results)

    def compile(self, /, *args: Any, **kwargs: Any) -> Model:
        """The model for arguments like these. Its inputs are named after the function's parameters."""
        return self._trace(
            (_describe(args, []), _describe(kwargs, []) if kwargs else None), args, kwargs
        ).model

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else functools.partial(self, instance)

    def _trace(self, key: Hashable, args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Trace:
        if not self._options.get("backends") or not self._options.get("threads"):
            key = key, environment()
        try:
            trace = self._traces.get(key)
        except TypeError as error:
            raise InputError(f"an argument that is not an array must be hashable: {error}") from error
        if trace is None:
            trace = self._traces[key] = self._make_trace(args, kwargs)
            for old in list(self._traces)[:-_MOST_TRACES]:
                self._traces.pop(old, None)
        return trace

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


def _is_tensor(x: object) -> bool:
    return hasattr(x, "__array__") or (type(x) is list and all(map(_is_numbers, x)))


def _is_numbers(x: object) -> bool:
    return isinstance(x, int | float) or (type(x) is list and all(map(_is_numbers, x)))


def _describe(x: Any, tensors: list[Any]) -> Any:
    """What a trace depends on in `x`, whose tensors are appended to `tensors`."""
    if type(x) is np.ndarray:
        tensors.append(x)
        return x.shape, x.dtype
    if type(x) is Symbol:
        return tensors.append(x)
    if type(x) is not tuple and _is_tensor(x):
        return _describe(as_tensor(x), tensors)
    if isinstance(x, tuple | list):
        return type(x), *[_describe(item, tensors) for item in x]
    if isinstance(x, dict):
        return dict, *[(key, _describe(item, tensors)) for key, item in x.items()]
    return type(x), x


def _parameter_names(function: Callable[..., Any]) -> Iterator[str]:
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            yield parameter.name
    yield from (f"arg{number}" for number in range(1 << 30))


def _as_inputs(graph: Graph, name: str, x: Any) -> Any:
    if _is_tensor(x):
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
