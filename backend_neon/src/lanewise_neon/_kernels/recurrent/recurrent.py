"""RNN, GRU and LSTM."""

from __future__ import annotations

from functools import partial
from math import inf
from typing import Any

import numpy as np

from lanewise.plugin import Array, Call, Needs, Node, Weights, aligned_empty, is_a, max_size
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.gemm.weights import Panels
from lanewise_neon._link import (
    Address,
    Linker,
    NodeKernel,
    Step,
    aligned,
    ceil_div,
    reserve_scratch,
    run_now,
    vector_cycles,
)
from lanewise_neon._native import lib
from lanewise_neon._registry import implements, needs_type

_INPUTS = ("x", "packed_w", "packed_r", "bias", "lengths", "initial_h", "initial_c", "peepholes")
_OUTPUTS = ("y", "last_h", "last_c")
_WEIGHTS, _LENGTHS = (1, 2), 4


def _gate_function(function: ops.GateFunction) -> tuple[float, ...]:
    return getattr(lib, f"GATE_{function.name.upper()}"), *(*function.parameters, 0.0, 0.0)[:2]


def _cell_fields(op: ops.Recurrent) -> dict[str, Any]:
    """The part of `recurrent_params` that says what one step computes."""
    functions = [list(map(_gate_function, direction)) for direction in op.gate_functions()]
    fields = {"kind": lib.CELL_RNN, "functions": functions, "clip": op.clip or inf}
    if is_a(op, ops.GRU):
        fields.update(kind=lib.CELL_GRU if op.linear_before_reset else lib.CELL_GRU_RESET_FIRST)
    elif is_a(op, ops.LSTM):
        fields.update(kind=lib.CELL_LSTM, couples_gates=op.input_forget, cell_clip=op.cell_clip or inf)
    return fields


def _refuses(node: Node[ops.Recurrent], device: Device) -> str | None:
    return needs_type("float32", *node.inputs[:_LENGTHS], *node.inputs[_LENGTHS + 1 :], *node.outputs)


@implements(ops.RNN, ops.GRU, ops.LSTM, refuses=_refuses)
class Recurrent(NodeKernel[ops.Recurrent]):
    def __init__(self, node: Node[ops.Recurrent], device: Device) -> None:
        super().__init__(node, device)
        op, (*leading, features), hidden = node.op, node.inputs[0].sizes, node.inputs[2].sizes[2]
        self.name = f"{op.name.lower()}_f32"
        steps, batch = leading[::-1] if op.layout else leading
        self._matrices = op.directions * op.gates
        self._shape = {
            "steps": steps,
            "batch": batch,
            "features": features,
            "hidden": hidden,
            "gates": op.gates,
            "directions": op.directions,
            "block_rows": max_size(1, ceil_div(batch, ceil_div(device.threads, op.directions))),
        }
        gates = {"groups": self._matrices, "cols": hidden, "taps": 1}
        self._panels = {at: Panels(device, "f32", depth=node.inputs[at].sizes[2], **gates) for at in _WEIGHTS}
        self._constants = [at for at in _WEIGHTS if node.inputs[at].is_constant]
        # Scratch starts with the projected inputs, and then any weights that must be packed on every run.
        self._shared_bytes = device.size("recurrent_projected_bytes", **self._shape)
        self._packing_offsets = {}
        for at in _WEIGHTS:
            if at not in self._constants:
                self._packing_offsets[at] = aligned(self._shared_bytes)
                self._shared_bytes = self._packing_offsets[at] + self._panels[at].size_bytes

    def configure(self) -> Needs:
        thread_bytes = self.device.size("recurrent_steps_scratch_bytes", **self._shape)
        return Needs(reserve_scratch(self.device, thread_bytes, self._shared_bytes), absorbed=self._constants)

    def prepare(self, weights: Weights) -> None:
        form, inputs = f"panels of {self._matrices} gates/{self.device.base_isa}", self.node.inputs
        self._packed = {
            at: weights.packed([inputs[at]], form, partial(self._pack, at)) for at in self._constants
        }

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        op, lengths, steps = self.op, self.node.input(_LENGTHS), []
        inputs = [linker.operand(self._packed.get(at, operand)) for at, operand in enumerate(call.inputs)]
        for at, offset_bytes in self._packing_offsets.items():
            source, inputs[at] = inputs[at], linker.operand(call.scratch, offset_bytes)
            steps.append(self._pack_step(at, source, inputs[at], linker))
        p = linker.params(
            "recurrent_params",
            projected=linker.operand(call.scratch),
            is_batch_first=bool(op.layout),
            is_reversed=op.direction == "reverse",
            has_wide_lengths=bool(lengths and lengths.dtype.itemsize == 8),
            **self._shape,
            **_cell_fields(op),
            **dict(zip(_INPUTS, inputs, strict=False)),
            **dict(zip(_OUTPUTS, map(linker.operand, call.outputs), strict=False)),
        )
        cycles = vector_cycles(
            self.device, self._shape["steps"] * self._shape["batch"] * self._matrices * self._shape["hidden"]
        )
        items = ceil_div(self._shape["steps"] * self._shape["batch"], lib.PROJECTED_ROWS) * self._matrices
        stepping = Step(
            "recurrent_steps",
            p,
            ceil_div(self._shape["batch"], self._shape["block_rows"]) * op.directions,
            cycles * self._shape["hidden"],
            scratch_offset_bytes=self._shared_bytes,
            fault="sequence length {index} is not from 0 to {limit}",
        )
        return [*steps, Step("recurrent_inputs", p, items, cycles * self._shape["features"]), stepping]

    def _pack_step(self, at: int, source: Address, packed: Address, linker: Linker) -> Step:
        return self._panels[at].pack_step(linker, weights=source, packed=packed, is_transposed=True)

    def _pack(self, at: int, weights: Array) -> Array:
        source = np.require(weights, requirements=("C", "A"))
        packed = aligned_empty(self._panels[at].size_bytes, np.uint8)
        run_now(self.device, lambda it: self._pack_step(at, it.array(source), it.array(packed), it))
        return packed
