"""Recurrent layers: a step function for each kind of cell, and the loop that they share."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lanewise.plugin import Array, Op, is_a
from lanewise.plugin import operators as ops
from lanewise_ref._families.activation import FORMULAS
from lanewise_ref._families.indexing import in_range
from lanewise_ref._registry import implements

_GATE_FUNCTIONS: dict[str, Callable[..., Array]] = {
    "tanh": np.tanh,
    "relu": FORMULAS[ops.Relu],
    "sigmoid": FORMULAS[ops.Sigmoid],
    "softsign": FORMULAS[ops.Softsign],
    "softplus": FORMULAS[ops.Softplus],
    "leakyrelu": FORMULAS[ops.LeakyRelu],
    "thresholdedrelu": FORMULAS[ops.ThresholdedRelu],
    "elu": FORMULAS[ops.Elu],
    "hardsigmoid": FORMULAS[ops.HardSigmoid],
    "affine": lambda x, alpha, beta: alpha * x + beta,
    "scaledtanh": lambda x, alpha, beta: alpha * np.tanh(beta * x),
}


class Cell(NamedTuple):
    """The parameters of one direction."""

    r: Array  # The weights of the hidden state `h`.
    bias: Array  # Added to `h @ r.T`.
    peepholes: Array | None
    functions: Sequence[tuple[str, tuple[float, ...]]]  # Each activation's name and parameters.
    clip: float | None

    def activate(self, index: int, x: Array, *, clipped: bool = True) -> Array:
        name, parameters = self.functions[index]
        bounded = np.clip(x, -self.clip, self.clip) if self.clip and clipped else x
        return _GATE_FUNCTIONS[name](bounded, *parameters)


def _rnn_step(op: ops.RNN, cell: Cell, projected: Array, h: Array) -> Sequence[Array]:
    return [cell.activate(0, projected + h @ cell.r.T + cell.bias)]


def _gru_step(op: ops.GRU, cell: Cell, projected: Array, h: Array) -> Sequence[Array]:
    x_update, x_reset, x_new = np.split(projected, 3, axis=1)
    h_update, h_reset, h_new = np.split(h @ cell.r.T + cell.bias, 3, axis=1)
    update, reset = cell.activate(0, x_update + h_update), cell.activate(0, x_reset + h_reset)
    rows = slice(2 * h.shape[1], None)
    h_new = reset * h_new if op.linear_before_reset else (reset * h) @ cell.r[rows].T + cell.bias[rows]
    return [(1 - update) * cell.activate(1, x_new + h_new) + update * h]


def _lstm_step(op: ops.LSTM, cell: Cell, projected: Array, h: Array, c: Array) -> Sequence[Array]:
    def gate(index: int, c: Array) -> Array:
        peeped = 0 if cell.peepholes is None else np.split(cell.peepholes, 3)[index] * c
        return cell.activate(0, sums[index] + peeped)

    sums = np.split(projected + h @ cell.r.T + cell.bias, 4, axis=1)
    admit = gate(0, c)
    keep = 1 - admit if op.input_forget else gate(2, c)
    c = keep * c + admit * cell.activate(1, sums[3])
    if op.cell_clip:
        c = np.clip(c, -op.cell_clip, op.cell_clip)
    return [gate(1, c) * cell.activate(2, c, clipped=False), c]


_STEPS: dict[type[Op], Callable[..., Sequence[Array]]] = {
    ops.RNN: _rnn_step,
    ops.GRU: _gru_step,
    ops.LSTM: _lstm_step,
}


@implements(*_STEPS)
def recurrent(
    op: ops.Recurrent,
    x: Array,
    w: Array,
    r: Array,
    bias: Array | None = None,
    lengths: Array | None = None,
    initial_h: Array | None = None,
    initial_c: Array | None = None,
    peepholes: Array | None = None,
) -> Iterator[Array]:
    def swapped(array: Array) -> Array:
        return array.swapaxes(0, 1) if op.layout else array

    x = swapped(x)
    steps, batch, _ = x.shape
    y = np.zeros((steps, op.directions, batch, r.shape[2]), x.dtype)
    initial = [initial_h, initial_c] if is_a(op, ops.LSTM) else [initial_h]
    states = np.stack(
        [np.zeros(y.shape[1:], x.dtype) if given is None else swapped(given) for given in initial]
    )
    biases = np.zeros((op.directions, 2 * r.shape[1]), x.dtype) if bias is None else bias
    lengths = np.full(batch, steps) if lengths is None else in_range(lengths, 0, steps, "sequence length")

    for direction, functions in enumerate(op.gate_functions()):
        input_bias, state_bias = np.split(biases[direction], 2)
        cell = Cell(
            r[direction], state_bias, None if peepholes is None else peepholes[direction], functions, op.clip
        )
        projected = x @ w[direction].T + input_bias
        for step in range(steps)[:: -1 if direction or op.direction == "reverse" else 1]:
            active = (step < lengths)[:, None]
            following = _STEPS[type(op)](op, cell, projected[step], *states[:, direction])
            np.copyto(states[:, direction], following, where=active)
            np.copyto(y[step, direction], following[0], where=active)

    yield y.transpose(2, 0, 1, 3) if op.layout else y
    yield from map(swapped, states)
