"""RNN, GRU and LSTM."""

from __future__ import annotations

from functools import partial
from math import inf
from typing import Any

import numpy as np

from lanewise.plugin import Array, Call, Needs, Node, Operand, Weights, aligned_empty, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.gemm.weights import Panels
from lanewise_neon._link import (
    Address,
    Linker,
    NativeKernel,
    Step,
    ceil_div,
    reserve_scratch,
    round_up,
    run_now,
    vector_cycles,
)
from lanewise_neon._native import lib
from lanewise_neon._registry import implements, needs_type

_INPUTS = ("x", "packed_w", "packed_r", "bias", "lengths", "initial_h", "initial_c", "peepholes")
_OUTPUTS = ("y", "last_h", "last_c")
_WEIGHTS, _LENGTHS = (1, 2), 4
_PROJECTED_ROWS = 120  # Whole tiles, and enough of them to pay for reading a gate's weights.


def _functions(op: ops.Recurrent) -> set[tuple[str, ...]]:
    return {tuple(function.name for function in direction) for direction in op.gate_functions()}


def _cell_fields(op: ops.Recurrent) -> dict[str, Any]:
    """The part of `recurrent_params` that says what one step computes."""
    fields = {"kind": lib.CELL_RNN, "uses_relu": _functions(op) == {("relu",)}, "clip": op.clip or inf}
    if is_a(op, ops.GRU):
        fields.update(kind=lib.CELL_GRU if op.linear_before_reset else lib.CELL_GRU_RESET_FIRST)
    elif is_a(op, ops.LSTM):
        fields.update(kind=lib.CELL_LSTM, couples_gates=op.input_forget, cell_clip=op.cell_clip or inf)
    return fields


def _refuses(node: Node[ops.Recurrent], device: Device) -> str | None:
    if reason := needs_type("float32", *node.inputs[:_LENGTHS], *node.inputs[_LENGTHS + 1 :], *node.outputs):
        return reason
    is_usual = _functions(node.op) in ({node.op.default_activations}, {("relu",)})
    return None if is_usual else f"has no kernel for the activations {node.op.activations}"


@implements(ops.RNN, ops.GRU, ops.LSTM, refuses=_refuses)
class Recurrent(NativeKernel):
    def __init__(self, node: Node[ops.Recurrent], device: Device) -> None:
        self._node, self._device, op = node, device, node.op
        self.name = f"{op.name.lower()}_f32"
        *leading, features = node.inputs[0].sizes
        steps, batch = leading[::-1] if op.layout else leading
        self._hidden, self._matrices = node.inputs[2].sizes[2], op.directions * op.gates
        self._shape = {
            "steps": steps,
            "batch": batch,
            "features": features,
            "hidden": self._hidden,
            "gates": op.gates,
            "directions": op.directions,
        }
        gates = {"groups": self._matrices, "cols": self._hidden, "taps": 1}
        self._panels = {at: Panels(device, "f32", depth=node.inputs[at].sizes[2], **gates) for at in _WEIGHTS}
        self._packed: dict[int, Operand] = {}
        self._block_rows = max(1, ceil_div(batch, ceil_div(device.threads, op.directions)))
        # Scratch starts with the projected inputs, and then any weights that must be packed on every run.
        self._shared_bytes = round_up(device.size("recurrent_projected_bytes", **self._shape), 64)
        self._packing_offsets = {}
        for at in _WEIGHTS:
            if not node.inputs[at].is_constant:
                self._packing_offsets[at] = self._shared_bytes
                self._shared_bytes += round_up(self._panels[at].size_bytes, 64)

    def configure(self) -> Needs:
        absorbed = [at for at in _WEIGHTS if at not in self._packing_offsets]
        fields = {"block_rows": self._block_rows, **self._shape}
        return Needs(reserve_scratch(self._device, "recurrent_steps", self._shared_bytes, **fields), absorbed)

    def prepare(self, weights: Weights) -> None:
        form = f"panels of {self._matrices} gates/{self._device.base_isa}"
        for at in _WEIGHTS:
            if at not in self._packing_offsets:
                self._packed[at] = weights.packed([self._node.inputs[at]], form, partial(self._pack, at))

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        op, lengths, steps = self._node.op, self._node.input(_LENGTHS), []
        named = [*zip(_INPUTS, call.inputs, strict=False), *zip(_OUTPUTS, call.outputs, strict=False)]
        operands = {name: linker.operand(operand) for name, operand in named}
        for at, packed in self._packed.items():
            operands[_INPUTS[at]] = linker.operand(packed)
        for at, offset_bytes in self._packing_offsets.items():
            source, operands[_INPUTS[at]] = operands[_INPUTS[at]], linker.operand(call.scratch, offset_bytes)
            steps.append(self._pack_step(at, source, operands[_INPUTS[at]], linker))
        params = partial(
            linker.params,
            "recurrent_params",
            projected=linker.operand(call.scratch),
            is_batch_first=bool(op.layout),
            is_reversed=op.direction == "reverse",
            has_wide_lengths=bool(lengths and lengths.dtype.itemsize == 8),
            **self._shape,
            **_cell_fields(op),
            **operands,
        )
        batch = self._shape["batch"]
        rows = self._shape["steps"] * batch
        cycles = vector_cycles(self._device, rows * self._matrices * self._hidden)
        projecting = Step(
            "recurrent_inputs",
            params(block_rows=_PROJECTED_ROWS),
            ceil_div(rows, _PROJECTED_ROWS) * self._matrices,
            cycles * self._shape["features"],
        )
        stepping = Step(
            "recurrent_steps",
            params(block_rows=self._block_rows),
            ceil_div(batch, self._block_rows) * op.directions,
            cycles * self._hidden,
            scratch_offset_bytes=self._shared_bytes,
            fault="sequence length {index} is not from 0 to {limit}",
        )
        return [*steps, projecting, stepping]

    def _pack_step(self, at: int, source: Address, packed: Address, linker: Linker) -> Step:
        return self._panels[at].pack_step(linker, weights=source, packed=packed, is_transposed=True)

    def _pack(self, at: int, weights: Array) -> Array:
        source, packed = (
            np.require(weights, requirements=("C", "A")),
            aligned_empty(self._panels[at].size_bytes, np.uint8),
        )
        run_now(
            self._device,
            lambda linker: self._pack_step(at, linker.array(source), linker.array(packed), linker),
        )
        return packed
