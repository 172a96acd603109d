"""Recurrent layers."""

from typing import Any

import numpy as np

from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Sketch, assume, recipe
from lanewise.testing._draw import Draw


@recipe(ops.LSTM, ops.GRU, ops.RNN, ranks=(3,))
def recurrent(draw: Draw, op: type[ops.Recurrent], x: Value) -> Sketch:
    assume(not x.quantization and 0 not in x.sizes)
    direction, layout = draw.one_of("forward", "forward", "reverse", "bidirectional"), int(draw.flag(0.15))
    directions, hidden = 1 + (direction == "bidirectional"), draw.one_of(1, 5, 16, 19)
    steps, batch, width, rows = x.sizes[layout], x.sizes[1 - layout], x.sizes[2], op.gates * hidden
    w, r = (draw.weights(x, (directions, rows, size), 4 * size, 1) for size in (width, hidden))
    bias = draw.maybe(draw.reals(x, (directions, 2 * rows)), 0.7)
    lengths = draw.maybe(draw.operand(draw.integers((batch,), 1, steps).astype(np.int32)), 0.2)
    state_shape = (batch, directions, hidden) if layout else (directions, batch, hidden)
    inputs = [x, w, r, bias, lengths, draw.maybe(draw.like(x, state_shape, 0.2))]
    if op is ops.LSTM:
        peepholes = draw.maybe(draw.reals(x, (directions, 3 * hidden), 0.5), 0.2)
        inputs += [draw.maybe(draw.like(x, state_shape, 0.2)), peepholes]
    cell = op(hidden_size=hidden, direction=direction, layout=layout, **_cell(draw, op, directions))
    return Sketch(cell, inputs)


def _cell(draw: Draw, op: type[ops.Recurrent], directions: int) -> dict[str, Any]:
    cell = draw.attributes(0.15, clip=(0.25, 1.0))
    if op is ops.GRU:
        cell["linear_before_reset"] = draw.flag()
    if op is ops.LSTM:
        cell |= draw.attributes(0.15, input_forget=[True], cell_clip=(0.125, 0.25))
    if draw.flag(0.25):  # Those that make the state are bounded, so it cannot grow from step to step.
        count = len(op.default_activations)
        bounded = draw.several(count, "HardSigmoid", "ScaledTanh")
        cell["activations"] = draw.one_of(bounded, ("HardSigmoid", "Softsign", "Relu")[:count]) * directions
        cell["activation_alpha"] = draw.several(count * directions, 0.125, 0.75)
        cell["activation_beta"] = draw.several(count * directions, 0.25, 0.625)
    return cell
