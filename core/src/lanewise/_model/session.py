"""A model with state: outputs that come back as inputs of the next run, without leaving the runtime."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from lanewise._errors import InputError, out_of_memory
from lanewise._ir.types import Array, dense
from lanewise._model.inputs import by_name, by_position, convert, describe, output_buffers
from lanewise._model.state_tensors import StateTensors
from lanewise._runtime.state import State
from lanewise._runtime.stateful_runner import StatefulRunner

if TYPE_CHECKING:
    from lanewise._model.model import Model


class Session:
    """What `Model.session` gives. It runs one call at a time, and one that fails leaves the state alone."""

    def __init__(self, model: Model, state: Mapping[str, str] | None = None) -> None:
        self._tensors = tensors = StateTensors(model._blueprint, state)
        self._runner = StatefulRunner(model._executor, tensors.pairs)
        self._inputs, self._outputs, self._defaults = tensors.given, tensors.returned, tensors.defaults
        self._input_names = [info.name for info in self._inputs]
        self._input_dtypes = [info.dtype for info in self._inputs]
        self._output_names = [info.name for info in self._outputs]
        self._lock = threading.Lock()
        self._has_started = False  # Until then, the state's open sizes wait for those of the inputs.

    def run(
        self, inputs: Mapping[str, ArrayLike], *, out: Mapping[str, Array] | None = None
    ) -> dict[str, Array]:
        """As `Model.run`, without the inputs and outputs that are state."""
        if type(inputs) is dict and list(inputs) == self._input_names:
            given = list(inputs.values())
        else:
            self._tensors.refuse_state(inputs)
            given = by_name(self._inputs, self._defaults, inputs)
        results = self._run(given, None if out is None else output_buffers(self._outputs, out))
        return dict(zip(self._output_names, results))  # noqa: B905 (a keyword makes zip twice as slow)

    def __call__(self, /, *args: ArrayLike, **kwargs: ArrayLike) -> Any:
        """As calling the model, without the inputs and outputs that are state."""
        if kwargs or len(args) != len(self._inputs):
            self._tensors.refuse_state(kwargs)
            results = self._run(by_position(self._inputs, self._defaults, args, kwargs))
        else:
            results = self._run([*args])
        return results[0] if len(results) == 1 else tuple(results)

    @property
    def state(self) -> dict[str, Array]:
        """Copies, by the inputs' names. Assign such a dict to go back to it."""
        with self._lock:
            arrays = self._runner.state.tensors() if self._has_started else self._tensors.unstarted()
            return {info.name: array.copy() for info, array in zip(self._tensors.state, arrays, strict=True)}

    @state.setter
    def state(self, state: Mapping[str, ArrayLike]) -> None:
        arrays = self._tensors.checked_copies(state)
        with self._lock:
            self._start(None if self._tensors.is_unstarted(arrays) else arrays)

    def reset(self) -> None:
        """Go back to the state that a new session has."""
        with self._lock:
            self._start(None)

    def __repr__(self) -> str:
        ends = f"from {describe(self._inputs)} to {describe(self._outputs)}"
        return f"<lanewise session {ends}, with {len(self._tensors.state)} tensors of state>"

    def _start(self, arrays: list[Array] | None) -> None:
        self._has_started = False
        self._runner.set_state(State.of(arrays or []))
        self._has_started = arrays is not None

    def _run(self, given: list[Any], out: Sequence[Array | None] | None = None) -> list[Array]:
        try:
            for index, dtype in enumerate(self._input_dtypes):
                if type(given[index]) is not np.ndarray or given[index].dtype is not dtype:
                    given[index] = convert(self._inputs[index], given[index])
            with self._lock:
                if out is None and (results := self._runner.repeat(given)) is not None:
                    return results
                return self._planned_run(given, out) if self._has_started else self._first_run(given, out)
        except MemoryError as error:
            raise out_of_memory(error) from error

    def _planned_run(self, given: list[Array], out: Sequence[Array | None] | None) -> list[Array]:
        self._tensors.check_sums(given, self._runner.state.shapes)
        return self._runner.run(given, out)

    def _first_run(self, given: list[Array], out: Sequence[Array | None] | None) -> list[Array]:
        """A size that shares no label may be a cache's length or the batch. Only trying can tell."""
        usual, batched = map(State.of, self._tensors.starts(given))
        if batched.shapes != usual.shapes:
            for state in (usual, batched):
                self._runner.set_state(state)
                with contextlib.suppress(InputError):
                    results, left = self._planned_run(given, out), self._runner.state
                    gave_something = any(array.size for array in (*results, *left.memories))
                    if gave_something and _keeps_guesses(usual, state, left):
                        self._has_started = True
                        return results
        self._runner.set_state(usual)
        results = self._planned_run(given, out)
        self._has_started = True
        return results


def _keeps_guesses(usual: State, tried: State, left: State) -> bool:
    """Whether the sizes that were guessed to be the batch are the same after a run, unlike a length."""
    shapes = zip(usual.shapes, tried.shapes, left.shapes, strict=True)
    sizes = (three for each in shapes for three in zip(*each, strict=False))
    return all(guess in (zero, after) for zero, guess, after in sizes)


class BoundSession(Session):
    """A session for a stand-in of another runtime, whose callers write to buffers and then invoke it.

    That skips the checks and the copies of a call. It takes no lock, so it is for one thread.
    """

    _buffers: Sequence[Array] | None = None

    def bind(self, inputs: Sequence[Array]) -> None:
        """Give a dense array of the right type for each input. They must keep their shapes."""
        for info, array in zip(self._inputs, inputs, strict=True):
            if array.dtype != info.dtype or dense(array) is not array:
                raise InputError(f"the buffer for input {info.name!r} must be a dense array of {info.dtype}")
        self._buffers = tuple(inputs)
        self._runner.bind(list(inputs))

    def invoke(self) -> list[Array]:
        """Run on what the buffers hold. The next run may write to the arrays that this one gives."""
        if self._buffers is None:
            raise InputError("bind the inputs before invoking the session")
        outputs = self._runner.run_bound()
        return self._run(list(self._buffers)) if outputs is None else outputs
