"""A session's profile, as the Chrome trace that ONNX Runtime writes."""

from __future__ import annotations

import json
import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from numpy.typing import ArrayLike

import lanewise as lw
from lanewise.plugin import Array
from lanewise_onnx._drop_in.environment import PROVIDER
from lanewise_onnx._structured import StructuredModel


class Trace:
    """A list of timed events. Their times are in microseconds, from the moment that the trace began."""

    def __init__(self, prefix: str) -> None:
        self.start_time_ns = time.time_ns()
        self._origin = time.perf_counter()
        stamp = datetime.now().strftime("%Y-%m-%d_%H-%M-%S_%f")
        self._name = f"{prefix}_{stamp}.json"
        self._events: list[dict[str, object]] = []

    @contextmanager
    def span(self, name: str) -> Iterator[float]:
        """Record the time that the block takes. It is given the moment of its start."""
        start = time.perf_counter()
        yield start
        self._add("Session", name, start, time.perf_counter() - start, {})

    def run(
        self,
        model: lw.Model | StructuredModel,
        feed: Mapping[str, ArrayLike],
        out: Mapping[str, Array] | None,
    ) -> dict[str, Array]:
        """`model.run`, with an event for the run and one for each kernel."""
        # The kernels are timed in runs of their own. Those come first, since `out` may overwrite the feed.
        kernels = _time_kernels(model, feed)
        with self.span("model_run") as start:
            outputs = model.run(feed, out=out)
        self._add_kernels(kernels, start)
        return outputs

    def _add_kernels(self, kernels: list[lw.KernelTime], start: float) -> None:
        """Lay them end to end from `start` on."""
        for index, it in enumerate(kernels):
            details = {
                "op_name": it.op,
                "node_index": str(index),
                "provider": PROVIDER,
                "backend": it.backend,
                "kernel": it.kernel,
            }
            self._add("Node", f"{it.name or it.op}_kernel_time", start, it.seconds, details)
            start += it.seconds

    def write(self) -> str:
        """Returns the name of the file."""
        try:
            Path(self._name).write_text(json.dumps(self._events, indent=1), encoding="utf-8")
        except OSError as error:
            raise lw.InputError(f"cannot write the profile {self._name!r}: {error.strerror}") from error
        return self._name

    def _add(self, category: str, name: str, start: float, seconds: float, details: dict[str, str]) -> None:
        self._events.append(
            {
                "cat": category,
                "name": name,
                "ph": "X",  # An event that has a duration.
                "pid": os.getpid(),
                "tid": threading.get_native_id(),
                "ts": round((start - self._origin) * 1e6),
                "dur": round(seconds * 1e6),
                "args": details,
            }
        )


def _time_kernels(model: lw.Model | StructuredModel, feed: Mapping[str, ArrayLike]) -> list[lw.KernelTime]:
    try:
        return model.profile(feed, runs=1).kernels if isinstance(model, lw.Model) else []
    except lw.InputError:  # `run` will report it, unless the feed only replaces an initialiser.
        return []
