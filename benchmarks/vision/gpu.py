"""The rows' kernels on the OpenCL device, beside a copy there. It needs OpenCV, but no corpus."""

import statistics
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np
import pyopencl as cl

import lanewise as lw
from benchmarks.report import table
from benchmarks.timing import Options, race
from benchmarks.vision.case import Case, Photo
from benchmarks.vision.groups import chosen_cases
from lanewise_cl._driver import describe, usable_devices

_SIZE = (4320, 7680)  # At 1080p, a large GPU is done in about the time that a launch takes.
_QUICK_SIZE = (1080, 1920)


def measure(options: Options) -> str:
    height, width = size = _QUICK_SIZE if options.quick else _SIZE
    name = next(backend.device for backend in lw.backends() if backend.id == "cl")
    queue = cl.CommandQueue(cl.Context([next(it for it in usable_devices() if describe(it) in name)]))
    rows = []
    for _, case in chosen_cases(Photo(_drawing(), size), options.models):
        timed = _on_the_device(case, options)
        if isinstance(timed, str):
            options.left_out[case.name] = timed
            continue
        seconds, size_bytes = timed
        (copy,) = race({"copy": _copy(queue, size_bytes // 2)}, quick=True, brief=True).values()
        rows.append(
            [case.name, seconds * 1e3, size_bytes / seconds / 1e9, size_bytes / copy / 1e9, copy / seconds]
        )
    mean = statistics.geometric_mean(row[-1] for row in rows) if rows else None
    header = [f"{width}x{height}", "ms", "GB/s", "copy, GB/s", "share"]
    return f"{table(header, [*rows, ['**geometric mean**', None, None, None, mean]])}\n\nMeasured on {name}."


def _on_the_device(case: Case, options: Options) -> tuple[float, int] | str:
    """The seconds of a row's kernels and the bytes of its inputs and results, or why it has none."""
    if case.eager:
        return "they time calls from Python"
    model = lw.jit(case.ours, backends=["cl", "neon"]).compile(*case.inputs)
    feed = case.feed(model)
    try:
        case.assert_right(model(*case.inputs))
    except AssertionError:
        return "their answers were WRONG by OpenCV's"
    profile = model.profile(feed, runs=2 if options.quick else 7)
    kernels = [kernel for kernel in profile.kernels if kernel.backend != "core"]  # Core does the transfers.
    if any(kernel.backend != "cl" for kernel in kernels):
        return "some of their steps run on the CPU"
    size_bytes = sum(np.asarray(array).nbytes for array in (*case.inputs, *model.run(feed).values()))
    return sum(kernel.seconds for kernel in kernels), size_bytes


def _copy(queue: cl.CommandQueue, size_bytes: int) -> Callable[[], object]:
    source, target = (cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, size_bytes) for _ in range(2))
    cl.enqueue_fill_buffer(queue, source, np.uint8(1), 0, size_bytes)
    enqueue = partial(cl.enqueue_copy, queue, target, source)
    return lambda: (enqueue(), queue.finish())


def _drawing() -> Any:
    """Soft-edged discs on soft noise, so that it has edges, corners and texture as a photo does."""
    random = np.random.default_rng(0)
    rgb = cv2.resize(
        random.integers(60, 200, (20, 30, 3), np.uint8), (600, 400), interpolation=cv2.INTER_CUBIC
    )
    for x, y, radius, *color in random.integers(0, (600, 400, 40, 256, 256, 256), (120, 6)).tolist():
        cv2.circle(rgb, (x, y), radius, color, cv2.FILLED, cv2.LINE_AA)
    return cv2.add(rgb, random.integers(0, 12, rgb.shape, np.uint8))
