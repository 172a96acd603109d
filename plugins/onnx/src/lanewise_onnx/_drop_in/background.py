"""The threads on which `run_async` runs."""

from __future__ import annotations

import os
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from lanewise.plugin import Array


def run_in_background(run: Callable[[], list[Array]], report: Callable[[list[Array], str], object]) -> None:
    """`report` gets the outputs and "", or no outputs and the message of the error."""
    _pool(os.getpid()).submit(_run_and_report, run, report)


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """A forked process has none of its parent's threads, so each process has a pool of its own."""
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="lanewise-run-async")


def _run_and_report(run: Callable[[], list[Array]], report: Callable[[list[Array], str], object]) -> None:
    try:
        outputs, message = run(), ""
    except Exception as error:
        outputs, message = [], str(error) or type(error).__name__
    try:
        report(outputs, message)
    except Exception:  # The pool would keep it in a future that nobody reads.
        traceback.print_exc()
