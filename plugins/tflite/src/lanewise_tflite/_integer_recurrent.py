"""The LSTM and the SVDF that TFLite computes in integers: 8-bit data, and 16-bit state."""

from __future__ import annotations

import math

import numpy as np

from lanewise import ModelError
from lanewise.plugin import Quantized, Value
from lanewise.plugin import operators as ops
from lanewise_tflite import _tensors
from lanewise_tflite._lstm import (
    BIASES,
    CELL_STATE,
    EXTRAS,
    HIDDEN_STATE,
    RECURRENT_WEIGHTS,
    WEIGHTS,
    LstmOptions,
    update_state,
)
from lanewise_tflite._lstm_tables import sigmoid_table, tanh_table
from lanewise_tflite._schema import pick
from lanewise_tflite._site import Site

_INTERMEDIATES = 5  # Tensors that hold only a quantisation: each gate's, and then the new `h`'s.
_GATE_SCALE, _TABLE_SCALE = np.float32(2**-12), np.float32(2**-15)
_CELL_FRACTION_BITS = range(9, 16)  # Those for which LiteRT has a tanh.


def _holds(site: Site, dtype: type[np.integer], *positions: int) -> bool:
    """Whether these inputs are quantised to `dtype`, with one scale."""
    elements = (value.quantization if (value := site.optional(at)) else None for at in positions)
    return all(it and it.storage == dtype and it.axis is None for it in elements)


def _scale(element: Quantized | None) -> np.float32:
    """LiteRT works out its ratios in float32."""
    assert element is not None and isinstance(element.scale, float)
    return np.float32(element.scale)


def _zero_point(element: Quantized | None) -> int:
    assert element is not None and isinstance(element.zero_point, int)
    return element.zero_point


def _input_sums(site: Site, x: Value, weights: Value) -> Value:
    """`weights` are plain integers, with a row for each sum."""
    zero_point = Value.of(_zero_point(x.quantization), x.dtype)
    return site.add(ops.MatMulInteger(), site.stored(x), site.transpose(weights, (1, 0)), zero_point)


def _gates(site: Site) -> range:
    return range(0 if site.optional(WEIGHTS) else 1, 4)


def _cell_fraction_bits(site: Site) -> int:
    return -round(math.log2(_scale(site[CELL_STATE].quantization)))


def is_integer_lstm(site: Site) -> bool:
    weights = [first + gate for first in (WEIGHTS, RECURRENT_WEIGHTS) for gate in _gates(site)]
    return (
        len(site.operator.intermediates) == _INTERMEDIATES
        and _holds(site, np.int8, 0, HIDDEN_STATE, *weights)
        and _holds(site, np.int16, CELL_STATE)
        and _cell_fraction_bits(site) in _CELL_FRACTION_BITS
        and not any(map(site.optional, EXTRAS))
    )


def integer_lstm_over(options: LstmOptions, site: Site, x: Value) -> Value:
    """`x` and the result are `(steps, batch, features)`."""
    weights, recurrent, bias = (
        site.add(ops.Concat(axis=0), *(site.stored(site[first + gate]) for gate in _gates(site)))
        for first in (WEIGHTS, RECURRENT_WEIGHTS, BIASES)
    )
    op, units = _cell(options, site), site.size(RECURRENT_WEIGHTS + 3, 1)
    states = (site.reshape(site.stored(site[at]), [-1, units]) for at in (HIDDEN_STATE, CELL_STATE))
    tables = map(Value.of, (sigmoid_table(), tanh_table(3), tanh_table(15 - op.cell_fraction_bits)))
    y, hidden, memory = site.add_all(op, _input_sums(site, x, weights), recurrent, bias, *states, *tables)
    update_state(site, HIDDEN_STATE, hidden)
    update_state(site, CELL_STATE, memory)
    return y


def _cell(options: LstmOptions, site: Site) -> ops.IntegerLSTM:
    def ratios(first: int, data: int) -> tuple[float, ...]:
        scales = (_scale(site[first + gate].quantization) for gate in _gates(site))
        return tuple(float(it * _scale(site[data].quantization) / _GATE_SCALE) for it in scales)

    tensors = site.scope.subgraph.tensors
    output = _tensors.quantization_of(pick(tensors, site.operator.intermediates[-1], "tensor"))
    if output is None or output.axis is not None:
        raise ModelError(f"{site} needs one scale for its last intermediate tensor")
    clip = float(np.float32(options.cell_clip) / _scale(site[CELL_STATE].quantization))
    return ops.IntegerLSTM(
        input_ratios=ratios(WEIGHTS, 0),
        state_ratios=ratios(RECURRENT_WEIGHTS, HIDDEN_STATE),
        output_ratio=float(_TABLE_SCALE / _scale(output) * _TABLE_SCALE),
        state_zero_point=_zero_point(site[HIDDEN_STATE].quantization),
        output_zero_point=_zero_point(output),
        cell_fraction_bits=_cell_fraction_bits(site),
        cell_clip=int(min(clip, 2**15 - 1)) if clip > 0 else 0,
    )


def is_integer_svdf(site: Site) -> bool:
    result = site.element
    gives_bytes = isinstance(result, Quantized) and result.storage == np.int8 and result.axis is None
    return gives_bytes and _holds(site, np.int8, 0, 1) and _holds(site, np.int16, 2, 4)


def integer_svdf(site: Site, rank: int) -> Value:
    x, feature_weights, time_weights, state = (site[at] for at in (0, 1, 2, 4))
    output, state_scale = _tensors.quantization_of(site.declared_output), _scale(state.quantization)
    op = ops.IntegerSVDF(
        state_ratio=float(_scale(x.quantization) * _scale(feature_weights.quantization) / state_scale),
        output_ratio=float(state_scale * _scale(time_weights.quantization) / _scale(output)),
        output_zero_point=_zero_point(output),
        rank=rank,
    )
    sums = _input_sums(site, x, site.stored(feature_weights))
    y, history = site.add_all(op, sums, site.stored(time_weights), site.stored(state), site.optional(3))
    update_state(site, 4, history)
    return y
