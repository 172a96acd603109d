"""With fusion off, the planner pads the tensors between kernels by what their windows declare."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from vision_cases import chain_cases, edges, harris_cases
from vision_harness import BORDERS, noise, results

import lanewise as lw
from lanewise import vision
from lanewise._planning.plan import KernelStep
from lanewise.testing import PaddingCalculator, run_guarded
from lanewise_ref._kernel import NumpyKernel

UNFUSED = {"backends": ["neon"], "options": {"neon": {"strips": False}}}
seeded = settings(max_examples=60, derandomize=True, database=None, deadline=None)


def planned(function, image):
    """Each kernel's step, by its operator's name."""
    model, steps = lw.jit(function, **UNFUSED).compile(image), {}

    def note(step, blocks, do):
        if isinstance(step, KernelStep):
            steps[step.work.node.op.name] = step
        do()

    model._run_observed({model.inputs[0].name: image}, note)
    return steps


def expected(step, width, radius, border):
    """For what a stencil reads and for what it writes."""
    mode, processed = border, step.work.needs.window.x.step
    reading = PaddingCalculator(
        width, processed, accessed=processed + 2 * radius, offset=-radius, border=radius, mode=mode
    )
    written = width - 2 * radius if border == "valid" else width
    return reading.required_padding(), PaddingCalculator(written, processed).required_padding()


@seeded
@given(st.sampled_from([3, 5, 7, 9]), st.integers(0, 140), st.sampled_from(BORDERS))
def test_a_convolution_gets_the_calculators_padding(size, extra, border):
    def between_others(image):
        kernel = np.arange(size * size).reshape(size, size) ** 2 % 7
        return vision.threshold(vision.convolve(vision.threshold(image, 9), kernel, border=border), 99)

    step = planned(between_others, noise(12, size + extra))["Convolve"]
    paddings = step.call.inputs[0].place.padding, step.call.outputs[0].place.padding
    assert paddings == expected(step, size + extra, size // 2, border)


@seeded
@given(st.sampled_from([3, 5, 7]), st.sampled_from([3, 5, 7]), st.integers(15, 140), st.sampled_from(BORDERS))
def test_the_harris_response_gets_the_calculators_padding(gradient, block, width, border):
    corners = partial(
        vision.harris_corners, threshold=0, gradient_size=gradient, block_size=block, border=border
    )
    step = planned(corners, noise(16, width))["HarrisResponse"]
    for operand in step.call.inputs:
        width = operand.type.sizes[1]
        read, written_by_sobel = (
            expected(step, width, block // 2, border)[0],
            expected(step, width, 0, border)[1],
        )
        assert operand.place.padding == read.union(written_by_sobel)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize(
    "options", [UNFUSED, {"backends": ["neon"]}, pytest.param({"backends": ["cl"]}, marks=pytest.mark.opencl)]
)
def test_no_kernel_writes_outside_what_it_declared(options, border):
    for function, (image,) in [*chain_cases(border), *harris_cases(border)]:
        model = lw.jit(function, **options).compile(image)
        found = run_guarded(model, {model.inputs[0].name: image})
        np.testing.assert_equal(list(found.values()), results(function, [image], "ref"))


def test_the_guard_catches_one_stray_byte(monkeypatch):
    honest = NumpyKernel.run

    def overrun(self, inputs, outputs, scratch):
        honest(self, inputs, outputs, scratch)
        if outputs[0].block.size > 15:  # Not the caller's array.
            outputs[0].block.view(np.uint8).flat[outputs[0].place.offset_bytes + 15] = 0

    monkeypatch.setattr(NumpyKernel, "run", overrun)
    model = lw.jit(lambda x: vision.erode(vision.box(vision.dilate(x, 3), 3), 3), backends=["ref"]).compile(
        noise(3, 5)
    )
    with pytest.raises(AssertionError, match="wrote 1 bytes outside what it declared"):
        run_guarded(model, {model.inputs[0].name: noise(3, 5)})


def test_five_stages_on_a_4k_image_need_under_two_megabytes():
    model = lw.jit(edges, backends=["neon"], threads=1).compile(np.zeros((2160, 3840), np.uint8))
    assert model.explain().arena_bytes < 2e6
