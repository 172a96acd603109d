"""The steps between the levels of a pyramid. Access windows give the pixels that need no border."""

from __future__ import annotations

import math
from collections.abc import Iterable

from lanewise.plugin import Call, Needs, Op, Operand, PaddedLayout, RectangleAccess, ValidRegion, Window
from lanewise.plugin import operators as ops
from lanewise_cl._kernels.base import DeviceKernel, implements
from lanewise_cl._kernels.vision.geometry import image_struct
from lanewise_cl._launch import Argument, Launch, c_type, input_of

_DOWN_ROWS = 4  # For each work-item.
# The sign with which the doubled image joins a finer level, if there is one.
_SIGNS: dict[type[Op], int] = {
    ops.PyramidUp: 0,
    ops.PyramidUpTo: 0,
    ops.LaplacianLevel: -1,
    ops.CollapseLevel: 1,
}


class _PyramidKernel(DeviceKernel[Op]):
    def configure(self) -> Needs:
        return Needs(gaps={value: [0] for value in (*self.node.inputs, self.node.output)})

    def launch(
        self, source: Operand, target: Operand, window: Window, access: RectangleAccess, *arguments: Argument
    ) -> Launch:
        """`window` covers the smaller image's pixels, and `access` is what its steps read of `source`."""
        height, width, *channels = target.type.sizes
        inside = access.shrink_window(window, PaddedLayout(source.type.sizes[:2], resizable=False))
        level = (
            height,
            width,
            target.place.strides[0],
            inside.y.start,
            inside.y.end,
            inside.x.start,
            inside.x.end,
        )
        is_float = source.type.dtype.kind == "f"
        defines: dict[str, int | str] = {
            "X": c_type(source),
            "Y": c_type(target),
            "SUM": "float" if is_float else "int",
            "IS_FLOAT": int(is_float),
            "DOWN_ROWS": _DOWN_ROWS,
        }
        grid = window.x.iterations * math.prod(channels), window.y.iterations
        return Launch(
            "vision/pyramids",
            [source, target, image_struct(source), level, *arguments],
            grid,
            defines,
            self.name,
        )


@implements(ops.PyramidDown)
class PyramidDown(_PyramidKernel):
    name = "pyramid_down"

    def launches(self, call: Call) -> Iterable[Launch]:
        target = call.outputs[0]
        window = Window.maximum(ValidRegion.whole(target.type.sizes[:2]), steps=(_DOWN_ROWS, 1))
        return [
            self.launch(input_of(call), target, window, RectangleAccess(-2, -2, 2 * _DOWN_ROWS + 3, 5, 2, 2))
        ]


@implements(*_SIGNS)
class PyramidUp(_PyramidKernel):
    name = "pyramid_up"

    def launches(self, call: Call) -> Iterable[Launch]:
        fine, coarse = input_of(call), input_of(call, -1)
        window, access = (
            Window.maximum(ValidRegion.whole(coarse.type.sizes[:2])),
            RectangleAccess(-1, -1, 3, 3),
        )
        sign = _SIGNS[type(self.node.op)]
        return [self.launch(coarse, call.outputs[0], window, access, fine, fine.place.strides[0], sign)]
