"""One direction of an LSTM in all its variants, and how recurrent layers read their weights and state."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from lanewise import ModelError
from lanewise.plugin import Builder, TensorType, Value
from lanewise.plugin import operators as ops
from lanewise_tflite import _options, _tensors
from lanewise_tflite._layers import weights_at
from lanewise_tflite._site import NO_ACTIVATION, RELU, TANH, Site, scalar

# An LSTM's inputs. Groups of four go by gate: input, forget, cell, output.
WEIGHTS, RECURRENT_WEIGHTS, BIASES, _NORM_SCALES = 1, 5, 12, 20
_PEEPHOLES = {0: 9, 1: 10, 3: 11}
_PROJECTION, _PROJECTION_BIAS, HIDDEN_STATE, CELL_STATE = 16, 17, 18, 19
EXTRAS = frozenset([*_PEEPHOLES.values(), _PROJECTION, *range(_NORM_SCALES, _NORM_SCALES + 4)])
_ONNX_GATE_ORDER = (0, 3, 1, 2)
_ACTIVATIONS = {NO_ACTIVATION: "Affine", RELU: "Relu", TANH: "Tanh"}  # Those that ONNX has too.
_NORM_EPSILON = 1e-8
_GEMM = ops.Gemm(trans_b=True)

LstmOptions: TypeAlias = _options.Lstm | _options.SequenceLstm | _options.BidirectionalLstm


def lstm_over(options: LstmOptions, site: Site, x: Value, auxiliary: Sequence[Value | None]) -> Value:
    """`x` and the result are `(steps, batch, features)`. `auxiliary` has weights for more of the features."""
    present = filter(site.optional, range(1, len(site.operator.inputs)))
    parameters = {at: real_parameter(site, at) for at in present}
    for at, weights in enumerate(auxiliary, WEIGHTS):
        if weights:
            parameters[at] = site.add(ops.Concat(axis=1), parameters[at], weights)
    cell = _Cell(site, options, parameters)
    if any(parameters[at].rank != 2 for at in (HIDDEN_STATE, CELL_STATE)):
        for at, axis in (HIDDEN_STATE, 1), (CELL_STATE, 0):
            parameters[at] = site.reshape(parameters[at], [-1, site.size(RECURRENT_WEIGHTS + 3, axis)])
    y, hidden, memory = cell.as_lstm(x) if cell.is_plain else cell.as_scan(x)
    update_state(site, HIDDEN_STATE, hidden)
    update_state(site, CELL_STATE, memory)
    return y


def real_parameter(site: Site, position: int) -> Value:
    value = weights_at(site, position)
    element = value.quantization or _tensors.quantization_of(site.declared(position)) or value.element
    return site.real(site.as_element(value, element))


def update_state(site: Site, position: int, state: Value) -> None:
    """`state` is real numbers, or the integers that the variable stores."""
    if not site.declared(position).is_variable:
        raise ModelError(f"{site} keeps its state in input {position}, which is not a variable")
    variable = site.scope.variable(site.operator.inputs[position])
    state = site.reshape(state, variable.sizes)
    if variable.quantization and state.dtype.kind == "f":
        state = site.add(ops.Quantize(), state, element=variable.quantization)
    site.scope.state.assigned[variable] = site.as_element(state, variable.element)


@dataclass(eq=False, repr=False)
class _Cell:
    """One direction of an LSTM."""

    site: Site
    options: LstmOptions
    parameters: dict[int, Value]  # By their places among the inputs.

    @property
    def is_plain(self) -> bool:
        """Whether ONNX's LSTM computes the same."""
        has_input_gate = WEIGHTS in self.parameters
        return (
            self.options.activation in _ACTIVATIONS and has_input_gate and EXTRAS.isdisjoint(self.parameters)
        )

    def as_lstm(self, x: Value) -> Sequence[Value]:
        site, first = self.site, self.site.vector([0])
        weights, recurrent, bias = (
            site.add(ops.Concat(axis=0), *(self.parameters[at + gate] for gate in _ONNX_GATE_ORDER))
            for at in (WEIGHTS, RECURRENT_WEIGHTS, BIASES)
        )
        biases = site.add(ops.Concat(axis=0), bias, site.add(ops.Mul(), bias, scalar(0, bias)))
        states = self.parameters[HIDDEN_STATE], self.parameters[CELL_STATE]
        w, r, b, h, c = (site.add(ops.Unsqueeze(), v, first) for v in (weights, recurrent, biases, *states))
        function, clip = _ACTIVATIONS[self.options.activation], self.options.cell_clip
        op = ops.LSTM(activations=("Sigmoid", function, function), cell_clip=clip if clip > 0 else None)
        y, hidden, memory = site.add_all(op, x, w, r, b, None, h, c)
        return site.add(ops.Squeeze(), y, site.vector([1])), hidden, memory

    def as_scan(self, x: Value) -> Sequence[Value]:
        """Coupled gates, peepholes, layer normalisation and projection, one step at a time."""
        site, builder = self.site, Builder(self.site.name)
        states = self.parameters[HIDDEN_STATE], self.parameters[CELL_STATE]
        given = {at: v for at, v in self.parameters.items() if at not in (HIDDEN_STATE, CELL_STATE)}
        inside = {at: Value(value.type) for at, value in given.items() if not value.is_constant}
        inputs = [*(Value(state.type) for state in states), Value(TensorType(x.element, x.shape[1:]))]
        cell = _Cell(replace(site, scope=replace(site.scope, builder=builder)), self.options, given | inside)
        hidden, memory = cell.step(*inputs)
        body = builder.program([*inputs, *inside.values()], [hidden, memory, hidden])
        hidden, memory, y = site.add_all(ops.Scan(body, 2, 1), *states, x, *(given[at] for at in inside))
        return y, hidden, memory

    def step(self, hidden: Value, memory: Value, x: Value) -> tuple[Value, Value]:
        site, activation = self.site, self.options.activation
        forget_gate = site.add(ops.Sigmoid(), self._gate(1, x, hidden, memory))
        if WEIGHTS in self.parameters:
            input_gate = site.add(ops.Sigmoid(), self._gate(0, x, hidden, memory))
        else:
            input_gate = site.add(ops.Sub(), scalar(1, forget_gate), forget_gate)
        update = site.add(ops.Mul(), input_gate, site.activate(self._gate(2, x, hidden, memory), activation))
        memory = site.add(ops.Add(), site.add(ops.Mul(), forget_gate, memory), update)
        memory = self._clip(memory, self.options.cell_clip)
        output_gate = site.add(ops.Sigmoid(), self._gate(3, x, hidden, memory))
        hidden = site.add(ops.Mul(), output_gate, site.activate(memory, activation))
        if projection := self.parameters.get(_PROJECTION):
            hidden = site.add(_GEMM, hidden, projection, self.parameters.get(_PROJECTION_BIAS))
            hidden = self._clip(hidden, self.options.projection_clip)
        return hidden, memory

    def _gate(self, gate: int, x: Value, hidden: Value, memory: Value) -> Value:
        site, parameters = self.site, self.parameters
        total = site.add(_GEMM, x, parameters[WEIGHTS + gate])
        total = site.add(ops.Add(), total, site.add(_GEMM, hidden, parameters[RECURRENT_WEIGHTS + gate]))
        if peephole := parameters.get(_PEEPHOLES.get(gate, -1)):
            total = site.add(ops.Add(), total, site.add(ops.Mul(), memory, peephole))
        if scale := parameters.get(_NORM_SCALES + gate):
            total = site.add(ops.LayerNormalization(epsilon=_NORM_EPSILON), total, scale)
        return site.add(ops.Add(), total, parameters[BIASES + gate])

    def _clip(self, x: Value, bound: float) -> Value:
        return self.site.add(ops.Clip(), x, scalar(-bound, x), scalar(bound, x)) if bound > 0 else x
