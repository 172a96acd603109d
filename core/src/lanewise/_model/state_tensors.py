"""Which of a model's inputs and outputs are a session's state, and the values that the state starts with."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from lanewise._errors import InputError
from lanewise._ir.types import Array, TensorInfo, TensorType, fits, format_shape
from lanewise._ir.value import Value
from lanewise._limits import Limits
from lanewise._model.blueprint import Blueprint
from lanewise._model.inputs import check_names, convert, describe
from lanewise._planning.stages import Pair

_PAST_PREFIXES = ("past_key_values.", "past.")


class Axis(NamedTuple):
    """Of a tensor among the given inputs and, after them, the state."""

    tensor: int
    axis: int


class StateTensors:
    def __init__(self, blueprint: Blueprint, names: Mapping[str, str] | None) -> None:
        inputs, outputs = blueprint.inputs, blueprint.network.outputs
        self.defaults = blueprint.network.defaults
        self.pairs = _checked_pairs(inputs, outputs, _declared(blueprint) if names is None else names)
        self.state = [inputs[pair.input] for pair in self.pairs]
        self._replacements = [outputs[pair.output] for pair in self.pairs]
        self._names = {info.name for info in self.state}
        self.given = [info for info in inputs if info.name not in self._names]
        paired = {pair.output for pair in self.pairs}
        self.returned = [info for at, info in enumerate(outputs) if at not in paired]
        self._limits = Limits.from_mapping(blueprint.options.limits)
        self._axes: dict[str, Axis] = {}  # The first that has each label.
        for tensor, info in enumerate([*self.given, *self.state]):
            for axis, dim in enumerate(info.shape or ()):
                if isinstance(dim, str):
                    self._axes.setdefault(dim, Axis(tensor, axis))
        # A mask's length may be labelled "past + new". With a number, as in "past + 1", it is often untrue.
        self._sums = [
            (label, whole, [self._axes[term] for term in terms])
            for label, whole in self._axes.items()
            if len(terms := [term.strip() for term in label.split("+")]) > 1
            and all(term in self._axes for term in terms)
        ]

    def starts(self, given: Sequence[Array]) -> tuple[list[Array], list[Array]]:
        """The state for a first run, and another to try if that gives nothing.

        In the second, each tensor's first size that is still open is the batch: the first input's first size.
        """
        for info in self.state:
            if info.shape is None and info.name not in self.defaults:
                raise InputError(f"the state {info.name!r} has no shape; set session.state, or give shapes=")
        sizes = {
            label: given[tensor].shape[axis]
            for label, (tensor, axis) in self._axes.items()
            if tensor < len(given) and axis < given[tensor].ndim
        }
        usual = self._initial(sizes)
        if given and given[0].ndim and not all(array.size for array in usual):
            return usual, self._initial(sizes, batch=len(given[0]))
        return usual, usual

    def unstarted(self) -> list[Array]:
        """The state as it is shown before the first run, with 0 for the sizes that this will decide."""
        return self._initial({})

    def is_unstarted(self, arrays: Sequence[Array]) -> bool:
        has_open_size = any(not array.size for array in arrays)
        return has_open_size and all(map(np.array_equal, arrays, self.unstarted()))

    def checked_copies(self, state: Any) -> list[Array]:
        if not isinstance(state, Mapping):
            raise InputError(f"the state must be a dict by input name, not {type(state).__name__}")
        check_names("state", self.state, state)
        arrays = []
        for info in self.state:
            if info.name not in state:
                raise InputError(f"the state {info.name!r} is missing")
            arrays.append(array := np.array(convert(info, state[info.name]), info.dtype, order="C"))
            if info.shape is not None and not fits(info.shape, array.shape):
                shapes = f"{format_shape(info.shape)}, not {format_shape(array.shape)}"
                raise InputError(f"the state {info.name!r} must have shape {shapes}")
        return arrays

    def refuse_state(self, inputs: Any) -> None:
        if isinstance(inputs, Mapping) and (names := self._names.intersection(inputs)):
            raise InputError(f"input {min(names)!r} is the session's state; to change it, set session.state")

    def check_sums(self, given: list[Array], state_shapes: list[tuple[int, ...]]) -> None:
        """A graph may ignore the end of a mask that is too long, although the caller has then lost count."""
        for label, whole, terms in self._sums:
            shapes = [array.shape for array in given] + state_shapes
            if all(axis < len(shapes[tensor]) for tensor, axis in (whole, *terms)):
                size, *parts = (shapes[tensor][axis] for tensor, axis in (whole, *terms))
                if size != sum(parts):
                    name, wanted = [*self.given, *self.state][whole.tensor].name, " + ".join(map(str, parts))
                    raise InputError(
                        f"input {name!r} has the size {size} on axis {whole.axis}, but {label} is {wanted}"
                    )

    def _initial(self, sizes: Mapping[str, int], batch: int = 0) -> list[Array]:
        arrays = []
        for info, replacement in zip(self.state, self._replacements, strict=True):
            if info.name in self.defaults:
                arrays.append(np.array(self.defaults[info.name], order="C"))
                continue
            shape = _initial_shape(info, replacement, sizes, batch)
            self._limits.check_tensor(Value(TensorType(info.dtype, shape), info.name))
            arrays.append(np.zeros(shape, info.dtype))
        return arrays


def _initial_shape(
    info: TensorInfo, replacement: TensorInfo, sizes: Mapping[str, int], batch: int
) -> tuple[int, ...]:
    dims = (0,) if info.shape is None else info.shape
    known = [sizes.get(dim) if isinstance(dim, str) else dim for dim in dims]
    if None in known:
        known[known.index(None)] = batch
    shape = tuple(size or 0 for size in known)
    if len(replacement.shape or ()) != len(shape):
        return shape
    # Some files leave the size of a head open. An empty cache stays empty with the size that its output has.
    pairs = zip(shape, replacement.shape or (), strict=True)
    filled = tuple(dim if size == 0 and isinstance(dim, int) else size for size, dim in pairs)
    return filled if 0 in filled else shape


def _declared(blueprint: Blueprint) -> dict[str, str]:
    """Names alone declare state, so that it survives saving. A variable has a default, and one name."""
    outputs, pairs = {info.name for info in blueprint.network.outputs}, {}
    for name, *_ in blueprint.inputs:
        if name in blueprint.network.defaults and name in outputs:
            pairs[name] = name
        elif name.startswith(_PAST_PREFIXES) and (present := "present." + name.partition(".")[2]) in outputs:
            pairs[name] = present
    return pairs


def _checked_pairs(
    inputs: Sequence[TensorInfo], outputs: Sequence[TensorInfo], names: Any
) -> tuple[Pair, ...]:
    if not isinstance(names, Mapping):
        raise InputError(f"state must be a dict from input names to output names, not {type(names).__name__}")
    check_names("input", inputs, names)
    positions, pairs = {info.name: at for at, info in enumerate(outputs)}, list[Pair]()
    for at, info in enumerate(inputs):
        if info.name not in names:
            continue
        name = names[info.name]
        if not isinstance(name, str) or name not in positions:
            raise InputError(f"unknown output {name!r}; the model has {describe(outputs)}")
        if any(pair.output == positions[name] for pair in pairs):
            raise InputError(f"output {name!r} can replace only one input")
        output = outputs[positions[name]]
        shapes_fit = info.shape is None or output.shape is None or fits(info.shape, output.shape)
        if output.dtype != info.dtype or not (shapes_fit or 0 in (output.shape or ())):
            raise InputError(f"output {describe([output])} cannot replace input {describe([info])}")
        pairs.append(Pair(at, positions[name]))
    return tuple(pairs)
