"""Variables while a model is imported. Each becomes an input of the network, and an output of that name."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from lanewise.plugin import Array, Constant, TensorType, Value


class Variable(NamedTuple):
    initial: Value
    default: Array


class Handle(Value):
    """A resource tensor, which names a variable. It counts as a constant, so no subgraph captures it."""

    def __init__(self, variable: str) -> None:
        nothing = np.empty(0, np.int32)
        super().__init__(TensorType(nothing.dtype, nothing.shape), variable, Constant.of(nothing))


@dataclass(eq=False, repr=False)
class State:
    """What the variables hold at the present point of one program: the model, a branch or a loop's body."""

    outer: State | None = None
    repeats: bool = False
    parameters: dict[Value, Value] = field(default_factory=dict)  # What it needs from `outer`.
    assigned: dict[Value, Value] = field(default_factory=dict)  # Both go by a variable's `initial`.

    def read(self, variable: Value) -> Value:
        if variable in self.assigned:
            return self.assigned[variable]
        return self.parameter(variable) if self.outer else variable

    def parameter(self, variable: Value) -> Value:
        """The input through which a branch or a body is given the variable."""
        assert self.outer is not None
        if variable not in self.parameters:
            given = self.outer.read(variable)
            # In a loop, a variable may have other sizes in each turn.
            shape = (None,) * given.rank if self.repeats else given.type.shape
            self.parameters[variable] = Value(TensorType(given.element, shape))
        return self.parameters[variable]
