"""Times each kernel of a model."""

from __future__ import annotations

import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from lanewise._api.memory import Block
from lanewise._model.parts import summarize_parts
from lanewise._model.tables import Lines, Report, Table
from lanewise._planning.plan import KernelStep, Late, Observer, Step


@dataclass(frozen=True)
class KernelTime:
    """The time of one kernel, or of one copy between backends."""

    name: str
    op: str
    backend: str
    kernel: str
    seconds: float
    """The median time in one run. For a loop's body, this and the counts cover all its turns."""
    flops: int
    """The number of arithmetic operations."""
    size_bytes: int
    """The size of the tensors that it reads and writes."""
    on_reference: bool = False
    """Whether it ran on the reference backend. The table lists these first."""

    @property
    def gflops(self) -> float:
        """Billions of arithmetic operations in a second."""
        return self.flops / self.seconds / 1e9 if self.seconds else 0.0

    @property
    def gbps(self) -> float:
        """Gigabytes read and written in a second."""
        return self.size_bytes / self.seconds / 1e9 if self.seconds else 0.0


@dataclass(frozen=True, repr=False)
class Profile(Report):
    """What `Model.profile` gives. It shows as a table, when printed and in a notebook."""

    kernels: list[KernelTime]
    """In running order."""

    @property
    def seconds(self) -> float:
        """The sum of the kernels' times."""
        return sum(kernel.seconds for kernel in self.kernels)

    def _sections(self) -> list[Table | Lines]:
        total = self.seconds
        rows = []
        for it in sorted(self.kernels, key=lambda kernel: not kernel.on_reference):
            times = f"{it.seconds * 1e3:.3f}", f"{it.seconds / total:.1%}"
            rows.append([it.name, it.op, it.backend, it.kernel, *times, f"{it.gflops:.1f}", f"{it.gbps:.1f}"])
        header = ["node", "operator", "backend", "kernel", "ms", "share", "GFLOP/s", "GB/s"]
        return [Table(header, rows, numeric=range(4, 8)), Lines([f"total: {total * 1e3:.3f} ms"])]


def profile(run: Callable[[Observer], object], runs: int) -> Profile:
    """Each kernel runs in its turn within whole runs, so caches are as warm or cold as they really are."""
    steps: dict[int, Step | Late] = {}
    seconds: dict[int, list[float]] = defaultdict(lambda: [0.0] * (runs + 1))
    calls: dict[int, int] = defaultdict(int)

    def observe(lap: int, step: Step | Late, blocks: Sequence[Block], do: Callable[[], object]) -> None:
        work = step.work if isinstance(step, KernelStep | Late) else None
        wait = getattr(work and work.backend.device, "wait", None)
        start = time.perf_counter()
        do()
        if wait is not None:
            wait()
        seconds[id(step)][lap] += time.perf_counter() - start
        steps[id(step)] = step
        calls[id(step)] += lap == runs

    for lap in range(runs + 1):  # The first only warms up.
        run(partial(observe, lap))
    medians = {key: statistics.median(seconds[key][1:]) for key in steps if calls[key]}
    return Profile([_timed(steps[key], median, calls[key]) for key, median in medians.items()])


def _timed(step: Step | Late, seconds: float, calls: int) -> KernelTime:
    if not isinstance(step, KernelStep | Late):
        route, size = f"{step.source.factory.id} to {step.target.factory.id}", step.source.type.size_bytes
        return KernelTime("", type(step).__name__, "core", route, seconds, 0, calls * size)
    assert step.work is not None
    node, backend, kernel = step.work.node, step.work.backend, step.work.kernel
    flops = calls * node.op.flops(node) if isinstance(step, KernelStep) else 0
    size = sum(it.type.size_bytes for it in {*node.present_inputs, *node.outputs} if it.type.is_concrete)
    op = summarize_parts(node.op)
    return KernelTime(
        node.name, op, backend.id, kernel.name, seconds, flops, calls * size, backend.info.reference
    )
