"""What `compile` was asked for, checked."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypedDict

from lanewise._api.hookspecs import Settings
from lanewise._api.memory import Allocator
from lanewise._backends import split_names
from lanewise._errors import InputError
from lanewise._ir.graph import Network, Program
from lanewise._ir.record import replace
from lanewise._ir.types import TensorInfo, TensorType, fits, format_shape
from lanewise._model.cores import usable_cores

_MAX_THREADS = 1024


class CompileOptions(TypedDict, total=False):
    backends: Sequence[str] | None
    threads: int | None
    precision: Literal["float32", "float16"] | None
    shapes: Mapping[str, Sequence[int | str | None]] | None
    outputs: Sequence[str] | None
    options: Mapping[str, Mapping[str, Any]] | None
    limits: Mapping[str, int] | None
    memory: str | Allocator | None


class Options(NamedTuple):
    """Arguments of `compile`. In a saved model, None leaves the choice to the machine that opens it."""

    backends: Sequence[str] | None = None
    threads: int | None = None
    precision: Literal["float32", "float16"] | None = None
    options: Mapping[str, Mapping[str, Any]] | None = None
    limits: Mapping[str, int] | None = None
    memory: str | Allocator | None = None

    def remembered(self) -> dict[str, Any]:
        """What a saved model holds. An allocator belongs to one process."""
        return {name: value for name, value in self._asdict().items() if name != "memory"}

    def over(self, saved: Options) -> Options:
        return Options._make(old if new is None else new for new, old in zip(self, saved, strict=True))

    def checked(self) -> Options:
        backends, threads = self.backends, self.threads
        if backends is not None:
            backends = split_names(backends) if isinstance(backends, str) else _listed("backends", backends)
            if not backends:
                raise InputError("backends is empty; name at least one, or leave it out for the default")
        if self.precision not in (None, "float32", "float16"):
            raise InputError(f"precision must be 'float32' or 'float16', not {self.precision!r}")
        for name, given in ("options", self.options), ("limits", self.limits):
            if not isinstance(given, Mapping | None):
                raise InputError(f"{name} must be a dict, not {given!r}")
        if not isinstance(self.memory, str | Allocator | None):
            raise InputError(f"memory must be an allocator's name, or an Allocator, not {self.memory!r}")
        threads = None if threads is None else _count("threads", threads)
        return self._replace(backends=backends, threads=threads)

    def settings(self) -> Settings:
        default = os.environ.get("LANEWISE_THREADS")
        threads = self.threads or (_count("LANEWISE_THREADS", default) if default else usable_cores())
        return Settings(threads=threads, precision=self.precision or "float32")


def select_outputs(network: Network, names: Sequence[str] | None) -> Network:
    """`network` with the values called `names` as its outputs."""
    if names is None:
        return network
    names = [names] if isinstance(names, str) else list(dict.fromkeys(_listed("outputs", names)))
    program = network.program
    values = (*program.inputs, *(value for node in program.nodes for value in node.outputs))
    found = {value.name: (TensorInfo.of(value.name, value.type), value) for value in values if value.name}
    found.update((pair[0].name, pair) for pair in zip(network.outputs, program.outputs, strict=True))
    for name in names:
        if name not in found:
            outputs = [info.name for info in network.outputs]
            raise InputError(f"the graph has no value called {name!r}; its outputs are {outputs}")
    selected = Program.of(program.inputs, program.nodes, (found[name][1] for name in names))
    return replace(network, program=selected, outputs=tuple(found[name][0] for name in names))


def input_types(network: Network, shapes: Mapping[str, Sequence[Any]] | None) -> list[TensorType]:
    """The types of the network's inputs, with `shapes` fixed."""
    types = {value.name: value.type for value in network.program.inputs}
    if not isinstance(shapes, Mapping | None):
        raise InputError(f"shapes must be a dict from input names to shapes, not {shapes!r}")
    for name, given in (shapes or {}).items():
        if name not in types:
            raise InputError(f"shapes names the unknown input {name!r}; the inputs are {list(types)}")
        shape, declared = checked_shape(given, f"the shape of {name!r}"), types[name].shape
        if declared is not None:
            if not fits(declared, shape):
                own, asked = format_shape(declared), format_shape(shape)
                raise InputError(f"input {name!r} has shape {own}, so it cannot be {asked}")
            shape = tuple(a if isinstance(a, int) else b for a, b in zip(shape, declared, strict=True))
        types[name] = types[name]._replace(shape=shape)
    return list(types.values())


def checked_shape(shape: Any, what: str) -> tuple[int | str | None, ...]:
    """Sizes as ints, and -1 and "?" as None."""
    try:
        dims = [dim if dim is None or isinstance(dim, str) else operator.index(dim) for dim in shape]
    except TypeError:
        dims = [-2]
    if isinstance(shape, str) or any(isinstance(dim, int) and dim < -1 for dim in dims):
        raise InputError(f"{what} must be a tuple of sizes, names or None, not {shape!r}")
    return tuple(None if dim in (-1, "?") else dim for dim in dims)


def _listed(name: str, given: Any) -> list[str]:
    listed: list[Any] = list(given) if isinstance(given, Iterable) else [None]
    if not all(isinstance(item, str) for item in listed):
        raise InputError(f"{name} must be a list of names, not {given!r}")
    return listed


def _count(name: str, given: Any) -> int:
    try:
        count = int(given) if isinstance(given, str) else operator.index(given)
    except (TypeError, ValueError):
        count = 0
    if not 1 <= count <= _MAX_THREADS:
        raise InputError(f"{name} must be a whole number from 1 to {_MAX_THREADS}, not {given!r}")
    return count
