"""A compiled model. Its methods import what needs the planner late, to keep `import lanewise` quick."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from lanewise._errors import InputError, out_of_memory
from lanewise._ir.graph import Network, Program
from lanewise._ir.types import DENSE_AND_ALIGNED, Array, TensorInfo, TensorType
from lanewise._ir.value import Value
from lanewise._model.blueprint import Blueprint
from lanewise._model.inputs import by_name, by_position, convert, describe, output_buffers
from lanewise._model.overriding import variants_of
from lanewise._model.stream import stream

if TYPE_CHECKING:
    from lanewise._model.explain import Explanation
    from lanewise._model.profile import Profile
    from lanewise._model.session import Session
    from lanewise._passes.log import PassLog
    from lanewise._planning.plan import Observer
    from lanewise._runtime.executor import Executor


class Model:
    """What `compile` gives. It is stateless, may be run from many threads at once, and pickles."""

    def __init__(self, recipe: Blueprint, executor: Executor, log: PassLog | None = None) -> None:
        # The parameter's name is released, and so stays.
        self._blueprint, self._executor, self._log = recipe, executor, log
        self._inputs, self._outputs = recipe.inputs, recipe.network.outputs
        self._defaults = recipe.network.defaults
        self._overridable = frozenset(info.name for info in recipe.network.overridable)
        self._variant = variants_of(recipe)
        self._input_names = [info.name for info in self._inputs]
        self._input_dtypes = [info.dtype for info in self._inputs]
        self._output_names = [info.name for info in self._outputs]

    @property
    def inputs(self) -> tuple[TensorInfo, ...]:
        """Each has a `name`, a `shape`, a `dtype` and a `quantization`."""
        return self._inputs

    @property
    def outputs(self) -> tuple[TensorInfo, ...]:
        """As `inputs`, in the order in which a call returns them."""
        return self._outputs

    @property
    def metadata(self) -> dict[str, str]:
        """A copy of the file's own key-value pairs."""
        return dict(self._blueprint.network.metadata)

    def run(
        self, inputs: Mapping[str, ArrayLike], *, out: Mapping[str, Array] | None = None
    ) -> dict[str, Array]:
        """The outputs by name, in the graph's order. Those in `out` are written into the arrays given."""
        if type(inputs) is dict and list(inputs) == self._input_names:
            given = list(inputs.values())
        elif isinstance(inputs, Mapping) and (overridden := self._overridable.intersection(inputs)):
            return self._variant(overridden).run(inputs, out=out)
        else:
            given = by_name(self._inputs, self._defaults, inputs)
        results = self._run(given, None if out is None else output_buffers(self._outputs, out))
        return dict(zip(self._output_names, results))  # noqa: B905 (a keyword makes zip twice as slow)

    def __call__(self, /, *args: ArrayLike, **kwargs: ArrayLike) -> Any:
        """Takes the inputs by position or by name. Gives one output bare, and several as a tuple."""
        if kwargs or len(args) != len(self._inputs):
            if overridden := self._overridable.intersection(kwargs):
                return self._variant(overridden)(*args, **kwargs)
            results = self._run(by_position(self._inputs, self._defaults, args, kwargs))
        else:
            results = self._run(list(args))
        return results[0] if len(results) == 1 else tuple(results)

    def session(self, *, state: Mapping[str, str] | None = None) -> Session:
        """The model with state: after each run, some outputs replace some inputs, in the session's memory.

        `state` maps each such input to its output. By default they are the pairs that the file declares:
        TFLite's variables, and ONNX's `past_key_values.X` or `past.X` with `present.X`.
        """
        from lanewise._model.session import Session

        return Session(self, state)

    def stream(
        self,
        inputs: Mapping[str, Callable[[Array], object]],
        outputs: Mapping[str, Callable[[Array], object]],
    ) -> int:
        """Run again and again until an accessor returns False, and return the number of runs.

        Each input's accessor fills the array that it is given, and each output's reads one. The arrays are
        the tensors' own memory, valid during the call.
        """
        return stream(self._run, self._inputs, self._outputs, self._defaults, inputs, outputs)

    def explain(self, *, passes: bool = False) -> Explanation:
        """Where each node runs and why, what crosses between backends, and the memory that it takes.

        With `passes`, also which rewrite rules fired while it was compiled, and why others declined.
        """
        from lanewise._model.explain import explain

        return explain(self._executor, self._log if passes else None)

    def profile(self, inputs: Mapping[str, ArrayLike], *, runs: int = 10) -> Profile:
        """The median time of each kernel over `runs` runs, with its GFLOP/s and GB/s."""
        from lanewise._model.profile import profile

        if not isinstance(runs, int) or runs < 1:
            raise InputError(f"runs must be a whole number of at least 1, not {runs!r}")
        return profile(lambda observe: self._run_observed(inputs, observe), runs)

    def release_memory(self) -> None:
        """Give the arenas back. The next run acquires them again."""
        self._executor.release_memory()

    def save(self, path: str | os.PathLike[str], *, packed: bool = True) -> None:
        """Write a file that `compile` opens without importing or repacking. It is replaced atomically.

        `packed=False` leaves out the weights as this machine's kernels read them, and any backend's compiled
        blobs. The file is then about the size of its source, and those are made when it is opened.
        """
        from lanewise._model.saving import save

        save(self._blueprint, self._executor if packed else None, path)

    def to_network(self) -> Network:
        """The model as plugins see it: simplified, but not yet fitted to any backend."""
        network = self._blueprint.network
        program = network.program
        labelled = {
            value: Value(TensorType(value.element, info.shape), info.name)
            for value, info in zip(program.inputs, self._inputs, strict=True)
        }
        nodes = [node.reading(labelled) for node in program.nodes]
        outputs = (labelled.get(value, value) for value in program.outputs)
        program = Program.of(labelled.values(), nodes, outputs)
        return Network(program, network.outputs, self.metadata, network.defaults)

    def __reduce__(self) -> tuple[Any, ...]:
        from lanewise._model.compile import compile  # That module imports this one.
        from lanewise._model.saving import to_bytes

        return compile, (to_bytes(self._blueprint, self._executor),)

    def __repr__(self) -> str:
        return f"<lanewise.Model from {describe(self._inputs)} to {describe(self._outputs)}>"

    def _run(
        self, arrays: list[Any], out: Sequence[Array | None] | None = None, observe: Observer | None = None
    ) -> list[Array]:
        strided = False
        try:
            for index, dtype in enumerate(self._input_dtypes):
                array = arrays[index]
                if type(array) is not np.ndarray or array.dtype is not dtype:
                    array = arrays[index] = convert(self._inputs[index], array)
                if array.flags.num & DENSE_AND_ALIGNED != DENSE_AND_ALIGNED:
                    strided = True
            executor = self._executor
            return executor.run(executor.first_stage, arrays, out, observe, strided)
        except MemoryError as error:
            raise out_of_memory(error) from error

    def _run_observed(self, inputs: Mapping[str, ArrayLike], observe: Observer) -> dict[str, Array]:
        """`run`, one step at a time, each through `observe`."""
        results = self._run(by_name(self._inputs, self._defaults, inputs), None, observe)
        return dict(zip(self._output_names, results, strict=True))
