"""`InferenceSession`, which runs a model."""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from numpy.typing import ArrayLike

import lanewise as lw
from lanewise.plugin import Array
from lanewise_onnx._drop_in.binding import IOBinding
from lanewise_onnx._drop_in.described import DescribedSession
from lanewise_onnx._drop_in.errors import Terminated
from lanewise_onnx._drop_in.feeds import needs_tidying, tidied
from lanewise_onnx._drop_in.options import SessionOptions, as_session_options
from lanewise_onnx._drop_in.run_options import RunOptions
from lanewise_onnx._drop_in.values import OrtValue

if TYPE_CHECKING:
    from lanewise_onnx._drop_in.profiling import Trace

T = TypeVar("T")


class InferenceSession(DescribedSession):
    """A compiled model, which many threads may run at once.

    Args:
        path_or_bytes: An ONNX file, or its contents.
        sess_options: The options, which are read now.
        providers: Has no effect.
        provider_options: Has no effect.
        backends: As for `lanewise.compile`.
        ignored: ONNX Runtime's other keywords, which have no effect.
    """

    def __init__(
        self,
        path_or_bytes: str | os.PathLike[str] | bytes,
        sess_options: SessionOptions | None = None,
        providers: Sequence[str | tuple[str, Mapping[str, Any]]] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        *,
        backends: Sequence[str] | None = None,
        **ignored: Any,
    ) -> None:
        options = as_session_options(sess_options or SessionOptions())
        self._trace = trace = _new_trace(options) if options.enable_profiling else None
        with trace.span("session_initialization") if trace else nullcontext():
            super().__init__(path_or_bytes, options, backends)
        self._profiling_start_time_ns = trace.start_time_ns if trace else 0
        # It is written once: when asked for, or else when the session or the process ends.
        self._write_trace = weakref.finalize(self, trace.write) if trace else None
        self._scalar_inputs = [it.name for it in self._sess.inputs if it.shape == ()]
        self._scalar_outputs = [it.name for it in self._sess.outputs if it.shape == ()]
        self._is_plain = trace is None  # Whether a feed goes straight to the model.

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, ArrayLike],
        run_options: RunOptions | None = None,
    ) -> list[Array]:
        """The outputs called `output_names`, or all of them, for the inputs in `input_feed`."""
        if run_options is None and self._is_plain:
            try:
                outputs = self._sess.run(input_feed)
            except lw.InputError:
                # Looking beforehand would slow every run. A caller who needs it once will need it again.
                if not needs_tidying(input_feed, self._scalar_inputs):
                    raise
                self._is_plain = False
                outputs = self._compute(input_feed, None, None)
        else:
            outputs = self._compute(input_feed, None, run_options)
        if not output_names:
            return list(outputs.values())
        try:
            return [outputs[name] for name in output_names]
        except KeyError as error:
            raise lw.InputError(f"there is no output {error}; the outputs are {list(outputs)}") from None

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        """As `run`, with a value in place of each array."""
        arrays = InferenceSession.run(self, output_names, input_dict_ort_values, run_options)
        return list(map(OrtValue, arrays))

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, ArrayLike],
        callback: Callable[[list[Array], T, str], object],
        user_data: T,
        run_options: RunOptions | None = None,
    ) -> None:
        """Start `run` on another thread, which then calls `callback(outputs, user_data, error)`.

        `error` is "", or else the message of a run that failed and has no outputs.
        """
        from lanewise_onnx._drop_in.background import run_in_background

        feed = dict(input_feed)  # The caller may fill the same dict for the next run.
        run_in_background(
            lambda: InferenceSession.run(self, output_names, feed, run_options),
            lambda outputs, error: callback(outputs, user_data, error),
        )

    def io_binding(self) -> IOBinding:
        """A binding with nothing bound yet."""
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: RunOptions | None = None) -> None:
        """Run on the inputs that `iobinding` has, and leave the outputs there."""
        iobinding._run(lambda feed, buffers: self._compute(feed, buffers, run_options))

    def end_profiling(self) -> str:
        """Stop profiling, write the profile, and return its path. That is "" if profiling was off."""
        self._trace = None
        return (self._write_trace and self._write_trace()) or ""

    def get_profiling_start_time_ns(self) -> int:
        """The moment from which the profile counts, in nanoseconds since the epoch."""
        return self._profiling_start_time_ns

    def _compute(
        self, feed: Mapping[str, ArrayLike], out: Mapping[str, Array] | None, options: RunOptions | None
    ) -> dict[str, Array]:
        """Every kind of run but the plainest comes here."""
        feed = tidied(feed, self._scalar_inputs)
        run = self._sess.run if self._trace is None else partial(self._trace.run, self._sess)
        if not isinstance(options, RunOptions):  # A program may pass ONNX Runtime's own, which has no effect.
            return run(feed, out=out)
        try:
            return options._stop.run(run, feed, out=out)
        except lw.StoppedError:
            # Programs tell this failure from others by ONNX Runtime's words.
            raise Terminated("Exiting due to terminate flag being set to true.") from None


def _new_trace(options: SessionOptions) -> Trace:
    from lanewise_onnx._drop_in.profiling import Trace

    return Trace(options.profile_file_prefix)
