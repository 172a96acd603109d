"""One row of the benchmark, and the picture that rows are made from."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import cv2
import numpy as np

import lanewise as lw

REPLICATE: dict[str, Any] = {"borderType": cv2.BORDER_REPLICATE}


class Photo:
    """A picture in grey and in RGB. Rows take their sizes from it, as a GPU gets a larger one than a CPU."""

    def __init__(self, rgb: Any, size: tuple[int, int]) -> None:
        self.size = self.height, self.width = size
        self.rgb = cv2.resize(rgb, size[::-1])
        self.gray = cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY)
        self.both = {"grey": self.gray, "RGB": self.rgb}


class Case(NamedTuple):
    """Without `check`, `theirs` takes the inputs and then a buffer for each result, and fills the buffers.

    With `check`, `theirs` takes only the inputs, and returns its answer in any form. That suits lists of
    unknown length, and answers that need not agree element by element.
    """

    name: str
    ours: Callable[..., Any]
    theirs: Callable[..., Any]
    inputs: Sequence[Any]
    tolerance: float = 1
    check: Callable[[Any, Any], None] | None = None  # Takes our answer and theirs, and asserts.
    eager: bool = False  # Whether `ours` is called as it is, and not traced. It needs a `check`.
    in_place: bool = False  # Whether our result is written over our first input.

    def contestants(self) -> dict[str, Callable[[], object]]:
        """Both sides ready to time, once their answers agree."""
        if self.eager:
            ours = partial(_on_one_thread, self.ours, *self.inputs)
            self.assert_right(ours())
            return {"ours": ours, "theirs": partial(self.theirs, *self.inputs)}
        model = lw.jit(self.ours, backends=["neon"], threads=1).compile(*self.inputs)
        feed = self.feed(model)
        buffers = self.assert_right(model(*self.inputs))
        has_fixed_shapes = all(isinstance(size, int) for info in model.outputs for size in info.shape)
        # OpenCV returns a few numbers as new objects too.
        out = {name: it for name, it in model.run(feed).items() if has_fixed_shapes and it.size > 4}
        if self.in_place:
            out = {model.outputs[0].name: self.inputs[0]}
        return {
            "ours": partial(model.run, feed, out=out or None),
            "theirs": partial(self.theirs, *self.inputs, *buffers),
        }

    def feed(self, model: lw.Model) -> dict[str, Any]:
        return {info.name: array for info, array in zip(model.inputs, self.inputs, strict=True)}

    def assert_right(self, answer: Any) -> list[Any]:
        """Compare our answer with OpenCV's. Returns the buffers that OpenCV wrote, if it takes any."""
        if self.check:
            self.check(answer, self.theirs(*self.inputs))
            return []
        results = answer if isinstance(answer, tuple | list) else [answer]
        buffers = [np.empty_like(result) for result in results]
        self.theirs(*self.inputs, *buffers)
        for ours, theirs in zip(results, buffers, strict=True):
            np.testing.assert_allclose(ours, theirs.astype(float), 0, self.tolerance, err_msg=self.name)
        return buffers


def _on_one_thread(function: Callable[..., Any], *inputs: Any) -> Any:
    """`mock.patch.dict` would write the whole environment back, which takes longer than some rows."""
    before, os.environ["LANEWISE_THREADS"] = os.environ.get("LANEWISE_THREADS"), "1"
    try:
        return function(*inputs)
    finally:
        del os.environ["LANEWISE_THREADS"]
        if before is not None:
            os.environ["LANEWISE_THREADS"] = before
