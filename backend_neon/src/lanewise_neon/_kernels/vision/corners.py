"""Corners, whose number the data decides. The Harris chain runs in strips, up to a list of candidates."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import lanewise as lw
from lanewise.plugin import (
    HOST,
    Array,
    Builder,
    Call,
    Node,
    Operand,
    Place,
    Program,
    Task,
    TensorType,
    Value,
    aligned_empty,
    dense_strides,
)
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.vision import stencils  # noqa: F401  Importing registers its lowerings.
from lanewise_neon._kernels.vision.pipeline import Pipeline
from lanewise_neon._kernels.vision.stages import Chain, Plane, Stage, Touch
from lanewise_neon._link import Linker, NativeKernel, Step, link, run_now
from lanewise_neon._registry import implements

_SMALLEST_CELL = 8  # Smaller cells would hold few corners each, in a grid too large for the cache.


def _refuses(node: Node[Any], device: Device) -> str | None:
    return (
        "runs only in strips, which are off"
        if node.op.full_name == "HarrisCorners" and not device.runs_strips
        else None
    )


@implements(ops.HarrisCorners, ops.SelectCorners, refuses=_refuses)
class Corners(NativeKernel):
    def __init__(self, node: Node[Any], device: Device) -> None:
        builder, self._device, self._image = Builder(), device, node.inputs[0]
        node.op.expand(builder, self._image)
        *stencil_nodes, last = builder.nodes or [node]
        self._selection, strengths = last.op, last.inputs[0]
        self._height, self._width = height, width = strengths.sizes[:2]
        if height * width >= 2**32 or max(height, width) >= 2**24:
            raise lw.UnsupportedError(
                f"{node}: neon finds corners in under 2**32 pixels, with sides under 2**24"
            )
        # After suppression no two candidates touch. The first entry counts them.
        most = math.prod((side + 1) // 2 if stencil_nodes else side for side in (height, width))
        self._keys = Value(TensorType(np.dtype(np.uint64), (1 + most,)))
        chain = Chain(Program((self._image,), tuple(stencil_nodes), (strengths,)), device)
        if most:
            keys = Touch.along(Plane(height, 0, self._keys, lambda strides: (0, 0)), 1, 0)
            chain.add(
                Stage(
                    "collect_corners",
                    [Touch.along(chain.plane(strengths), 1, 4)],
                    keys,
                    width,
                    scratch_bytes=8 * (width + 1),
                )
            )
        self._pipeline = Pipeline(Node(node.op, [self._image], [self._keys]), chain)
        self._scratch_bytes = self._pipeline.configure().scratch_bytes
        self.name = self._pipeline.name
        self._collect: Task | None = self._linked() if most else None

    def _linked(self) -> Task:
        types = (self._image.type, self._keys.type, TensorType(np.dtype(np.uint8), (self._scratch_bytes,)))
        image, keys, scratch = (
            Operand(type, HOST, Place(slot, 0, dense_strides(type.sizes))) for slot, type in enumerate(types)
        )
        return link([Call(self._pipeline, (image,), (keys,), scratch)], self._device)

    def compute(self, inputs: Sequence[Array | None]) -> Sequence[Array]:
        keys = np.empty(self._keys.sizes, np.uint64)
        keys[0] = 0
        if self._collect:
            self._collect(
                [np.ascontiguousarray(inputs[0]), keys, aligned_empty(self._scratch_bytes, np.uint8)]
            )
        candidates = keys[1 : 1 + int(keys[0])]
        candidates.sort()
        return [self._spaced(candidates)]

    def _spaced(self, keys: Array) -> Array:
        op = self._selection
        cell = min(max(math.ceil(op.min_distance), _SMALLEST_CELL), max(self._height, self._width, 1))
        cells = np.zeros((self._height // cell + 3, self._width // cell + 3), np.uint32)
        corners, found = np.empty((len(keys), 3), np.float32), np.zeros(1, np.uint32)
        arrays = {
            "keys": keys,
            "corners": corners,
            "cells": cells,
            "links": np.empty(len(keys), np.uint32),
            "found": found,
        }

        def step(linker: Linker) -> Step:
            params = linker.params(
                "space_corners_params",
                **{name: linker.array(array) for name, array in arrays.items()},
                count=len(keys),
                width=self._width,
                cell_size=cell,
                cells_per_row=cells.shape[1],
                margin=op.margin,
                min_distance=op.min_distance,
            )
            return Step("space_corners", params, 1)

        run_now(self._device, step)
        return corners[: found[0]].copy()
