"""Recurrent layers over a whole sequence."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from lanewise._errors import ModelError

from . import checks
from .base import ONNX, TRAIT, DType, Node, Op, Shape, Value, function

# The defaults of the parameters, alpha and then beta, that each function takes.
_ACTIVATIONS: dict[str, tuple[float, ...]] = {
    "relu": (), "tanh": (), "sigmoid": (), "softsign": (), "softplus": (), "leakyrelu": (0.01,),
    "thresholdedrelu": (1.0,), "elu": (1.0,), "affine": (1.0, 0.0), "scaledtanh": (1.0, 1.0),
    "hardsigmoid": (0.2, 0.5),
}  # fmt: skip


class GateFunction(NamedTuple):
    """An activation of a recurrent layer, with its parameters."""

    name: str  # In lower case.
    parameters: tuple[float, ...]


@function(rename={"bias": "b", "peepholes": "p"}, outputs="all")
class Recurrent(Op, domain=TRAIT, kw_only=True):
    """`x` is `(steps, batch, features)`, and each state `(directions, batch, hidden)`.

    The weights `w` are `(directions, gates * hidden, features)`, `r` is `(directions, gates * hidden,
    hidden)`, and `bias` joins the biases of both. The outputs are every step's hidden state, `(steps,
    directions, batch, hidden)` and zero past a sequence's length, then the last states. With `layout` 1
    the batch axis of `x`, the states and the outputs comes first. `clip` bounds the gates' inputs.
    """

    hidden_size: int | None = None
    direction: str = "forward"
    layout: int = 0
    activations: tuple[str, ...] = ()
    activation_alpha: tuple[float, ...] = ()
    activation_beta: tuple[float, ...] = ()
    clip: float | None = None

    gates: ClassVar[int]
    default_activations: ClassVar[tuple[str, ...]]
    is_heavy = True
    optional_outputs = True

    @property
    def directions(self) -> int:
        """2 for a bidirectional layer, and otherwise 1."""
        return 2 if self.direction == "bidirectional" else 1

    def gate_functions(self) -> list[list[GateFunction]]:
        """The activation functions of each direction, with their parameters."""
        count = len(self.default_activations)
        names = [name.lower() for name in self.activations] or self.default_activations * self.directions
        if len(names) not in (count * self.directions, count * 2):
            raise ModelError(f"it needs {count} activations for each direction, not {self.activations}")
        given = iter(self.activation_alpha), iter(self.activation_beta)
        functions = []
        for name in names:
            checks.expect_choice("an activation", name, _ACTIVATIONS)
            functions.append(GateFunction(name, tuple(map(next, given, _ACTIVATIONS[name]))))
        return [functions[at * count : (at + 1) * count] for at in range(self.directions)]

    def infer_dtypes(self, x: DType, *others: DType | None) -> Sequence[DType]:
        checks.expect_indices(sequence_lens=others[3] if len(others) > 3 else None)
        return [checks.float_type(x, *others[:3], *others[4:])] * 2

    def infer_shapes(
        self,
        x: Value,
        w: Value,
        r: Value,
        bias: Value | None = None,
        sequence_lens: Value | None = None,
        initial_h: Value | None = None,
    ) -> Sequence[Shape]:
        checks.expect_choice("direction", self.direction, ("forward", "reverse", "bidirectional"))
        checks.expect_choice("layout", self.layout, (0, 1))
        checks.expect_positive("clip", self.clip)
        self.gate_functions()
        steps, batch, features = (None,) * 3 if x.type.shape is None else checks.expect_rank("x", x, 3)
        if self.layout:
            steps, batch = batch, steps
        hidden = checks.merge(
            "hidden_size and the last axis of r", self.hidden_size, checks.expect_rank("r", r, 3)[2]
        )
        rows = checks.product((self.gates, hidden))
        state = (batch, self.directions, hidden) if self.layout else (self.directions, batch, hidden)
        checks.expect_shape("w", w, (self.directions, rows, features))
        checks.expect_shape("r", r, (self.directions, rows, hidden))
        checks.expect_shape("bias", bias, (self.directions, checks.product((2, rows))))
        checks.expect_shape("sequence_lens", sequence_lens, (batch,))
        checks.expect_shape("initial_h", initial_h, state)
        return [(batch, steps, *state[1:]) if self.layout else (steps, *state), state]

    def flops(self, node: Node[Op]) -> int:
        x, w, r = (value.sizes for value in node.inputs[:3])
        return 2 * math.prod(x[:2]) * int(math.prod(w) + math.prod(r))


class RNN(Recurrent, domain=ONNX):
    """`h = tanh(x @ w.T + h @ r.T + bias)` at each step."""

    gates = 1
    default_activations = ("tanh",)


class GRU(Recurrent, domain=ONNX, kw_only=True):
    """A gated recurrent unit, with gates in the order update, reset, candidate.

    With `linear_before_reset`, the reset gate applies after the candidate's recurrent product.
    """

    linear_before_reset: bool = False

    gates = 3
    default_activations = ("sigmoid", "tanh")


class LSTM(Recurrent, domain=ONNX, kw_only=True):
    """Long short-term memory, with gates in the order input, output, forget, cell.

    `peepholes` weight the cell state in the first three. With `input_forget`, forget is 1 minus input.
    `cell_clip`, which is TensorFlow's, bounds each new cell state. The last cell state is a third output.
    """

    input_forget: bool = False
    cell_clip: float | None = None

    gates = 4
    default_activations = ("sigmoid", "tanh", "tanh")

    def infer_dtypes(self, x: DType, *others: DType | None) -> Sequence[DType]:
        return [*super().infer_dtypes(x, *others), x]

    def infer_shapes(
        self,
        x: Value,
        w: Value,
        r: Value,
        bias: Value | None = None,
        sequence_lens: Value | None = None,
        initial_h: Value | None = None,
        initial_c: Value | None = None,
        peepholes: Value | None = None,
    ) -> Sequence[Shape]:
        sequence, state = super().infer_shapes(x, w, r, bias, sequence_lens, initial_h)
        checks.expect_positive("cell_clip", self.cell_clip)
        checks.expect_shape("initial_c", initial_c, state)
        checks.expect_shape("peepholes", peepholes, (self.directions, checks.product((3, state[2]))))
        return [sequence, state, state]
