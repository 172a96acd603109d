"""A graph with one set of inputs, and the answers that it should give on them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lanewise._errors import InputError, ModelError, UnsupportedError
from lanewise._ir.graph import Program
from lanewise._ir.types import Array
from lanewise._ir.value import Value
from lanewise._model.model import Model
from lanewise.testing._cases import Unsuitable
from lanewise.testing._draw import Draw
from lanewise.testing._kit import Kit
from lanewise.testing._trials import Trial

_MAX_ELEMENTS = 400_000


class Sample(NamedTuple):
    """The inputs may have other shapes than the program states."""

    kit: Kit
    program: Program
    trial: Trial

    @classmethod
    def of(cls, kit: Kit, program: Program, arrays: Mapping[Value, Array]) -> Sample | None:
        """None if the inputs do not fit the graph, or if rounding could change its answers too much."""
        inputs = {value: arrays[value] for value in program.inputs}
        trial = Trial(inputs, 0, kit.oracle, kit.tolerance.noise, kit.tolerance.steps, _MAX_ELEMENTS)
        try:
            for node in program.nodes:
                trial.add(node)
        except (Unsuitable, ModelError, InputError, UnsupportedError):
            return None
        # Backends may differ on what follows from a NaN, and no model depends on it.
        read = [trial.arrays[value] for value in program.readers if value in program.producers]
        is_finite = all(np.isfinite(array).all() for array in read)
        is_held = kit.tolerance.can_hold(trial.arrays.values())
        is_steady = all(map(trial.is_steady, program.outputs))
        return cls(kit, program, trial) if is_finite and is_held and is_steady else None

    @property
    def inputs(self) -> list[Array]:
        return [self.trial.arrays[value] for value in self.program.inputs]

    def with_inputs(self, inputs: Sequence[Array]) -> Sample | None:
        return Sample.of(self.kit, self.program, dict(zip(self.program.inputs, inputs, strict=True)))

    def with_other_data(self, draw: Draw) -> Sample | None:
        """Wide integers stay as they are, since they are mostly indices or sizes."""
        is_data = [array.dtype not in (np.int32, np.int64) and array.size > 0 for array in self.inputs]
        pairs = zip(self.inputs, is_data, strict=True)
        return self.with_inputs([draw.among(it.ravel(), it.shape) if varies else it for it, varies in pairs])

    def check(self, model: Model) -> None:
        """Run `model`, which was compiled from this graph, and compare its results."""
        copies = [array.copy() for array in self.inputs]
        self.check_results(run(model, copies))
        for copy, array in zip(copies, self.inputs, strict=True):
            assert copy.tobytes() == array.tobytes(), "an input was written to"

    def check_results(self, results: Sequence[Array]) -> None:
        outputs = self.program.outputs
        for index, (output, actual) in enumerate(zip(outputs, results, strict=True)):
            if error := self._error(output, actual):
                swapped = [at for at, other in enumerate(outputs) if not self._error(other, actual)]
                error.add_note(f"That is output {index}.")
                if swapped:
                    error.add_note(f"It holds what output {swapped[0]} should. Are the outputs swapped?")
                raise error

    def _error(self, output: Value, actual: Array) -> AssertionError | None:
        node, expected = self.program.producers[output], self.trial.arrays[output]
        try:
            self.kit.tolerance.assert_agrees(node, output, actual, expected, self.trial.tolerance(output))
        except AssertionError as error:
            return error
        return None


def run(model: Model, inputs: Sequence[Array]) -> list[Array]:
    return list(model.run({f"x{index}": array for index, array in enumerate(inputs)}).values())
