"""Connected components. A pipeline labels and measures them, and a late node cuts its table to size."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

import lanewise as lw
from lanewise.plugin import Array, Builder, DType, Node, Op, Shape, Value, min_size
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.vision.bit_rows import bits_above
from lanewise_neon._kernels.vision.planes import Plane, PlaneAccess
from lanewise_neon._kernels.vision.stage import PipelineBuilder, lowers
from lanewise_neon._link import NodeKernel
from lanewise_neon._registry import implements

# The C `component`.
_COMPONENT = np.dtype([("box", np.int32, 4), ("area", np.int32), ("sums", np.int64, 2)], align=True)
_MAX_PLACES = 2**31  # C counts pixels in 32 bits, with up to 64 more for each row, and one more row.


@implements(ops.ConnectedComponents, refuses=lambda node, device: None)
def claim(node: Node[Op], device: Device) -> None:
    """It needs no kernel, since `label_then_count` replaces it."""


def label_then_count(node: Node[ops.ConnectedComponents]) -> Sequence[Node[Op]]:
    """Only the second node is sized by data. So the first can be in a template, and share strips."""
    labelling = LabelComponents(node.op)
    _, table = Builder().add_all(labelling, node.inputs)
    labels, *measures = node.outputs
    nodes: list[Node[Op]] = [Node(labelling, node.inputs, [labels, table], node.name)]
    return [*nodes, Node(CountComponents(node.op), [table], measures, node.name)]


class LabelComponents(ops.ImageOp, domain="neon", register=False):
    """The labels, and the bytes of a table with room for as many components as there can be."""

    original: ops.ConnectedComponents

    accepts = ops.ConnectedComponents.accepts

    def infer_dtypes(self, mask: DType) -> Sequence[DType]:
        return [np.dtype(np.int32), np.dtype(np.uint8)]

    def infer_shapes(self, mask: Value) -> Sequence[Shape]:
        labels = self.original.infer_shapes(mask)[0]
        if not mask.type.is_concrete:
            return [labels, (None,)]
        height, width = mask.sizes[:2]
        if (height + 1) * (width + 64) >= _MAX_PLACES:
            raise lw.UnsupportedError("neon finds components in masks of under 2**31 pixels")
        most = self.original.most(height, width)
        return [labels, ((min_size(most, 1) + most) * _COMPONENT.itemsize,)]

    def parts(self) -> Sequence[Op]:
        return [self.original]


@lowers(LabelComponents, ends_group=lambda node: True)
def label_components(node: Node[LabelComponents], builder: PipelineBuilder) -> list[Plane]:
    """Joining the runs is serial. Threads share the stages that touch every pixel."""
    height, width = node.output.sizes
    fields = {"height": height, "width": width, "joins_corners": node.op.original.connectivity == 8}
    list_bytes = builder.device.size("image_run_list_bytes", **fields)
    runs = PlaneAccess.anywhere(Plane(1, list_bytes, is_kept=True))
    builder.add(
        "label_runs", "components_params", [bits_above(node.inputs[0], 0, builder)], runs, 1, **fields
    )
    labels, table = Plane.like(node.outputs[0]), Plane.dense(node.outputs[1])
    if builder.is_used(node.outputs[1]):
        builder.add(
            "measure_components", "components_params", [runs], PlaneAccess.anywhere(table), 1, **fields
        )
    if builder.is_used(node.outputs[0]):
        painted = PlaneAccess.anywhere(labels)
        builder.add("paint_labels", "components_params", [runs], painted, width, 1, 0.4, **fields)
    return [labels, table]


class CountComponents(Op, domain="neon", register=False):
    """The boxes, the areas and the centres in a table of components."""

    original: ops.ConnectedComponents

    sized_by_data = True

    def infer_dtypes(self, table: DType) -> Sequence[DType]:
        return self.original.infer_dtypes(table)[1:]

    def infer_shapes(self, table: Value) -> Sequence[Shape]:
        return [(None, 4), (None,), (None, 2)]

    def parts(self) -> Sequence[Op]:
        return [self.original]


@implements(CountComponents, refuses=lambda node, device: None)
class ComponentCounter(NodeKernel[CountComponents]):
    name = "count_components"

    def compute(self, inputs: Sequence[Array | None]) -> Sequence[Array]:
        table = np.asarray(inputs[0]).view(_COMPONENT)
        found = table[1 : 1 + table["area"][0]] if len(table) else table
        centres = found["sums"] / found["area"][:, None]
        return [found["box"].copy(), found["area"].copy(), centres.astype(np.float32)]
