"""What the graphs run in: a machine with a small cache, and inputs that show a stray read or write."""

import contextlib
from unittest import mock

from tests.neon.neon_harness import fenced

from lanewise_neon import _device as device
from lanewise_neon import _link as steps


def feeds_of(arrays):
    """Each input ends at an unmapped page, and is read-only."""
    feeds = {}
    for index, given in enumerate(arrays):
        feeds[f"x{index}"] = array = fenced(given.shape, given.dtype)
        array[...] = given
        array.flags.writeable = False
    return feeds


@contextlib.contextmanager
def noting(note):
    try:
        yield
    except Exception as error:
        error.add_note(note)
        raise


@contextlib.contextmanager
def small_machine(cache_bytes):
    """Small graphs are cut into strips and shared between threads, and alike on every CPU."""
    with (
        mock.patch.multiple(device, _level2_bytes=lambda: cache_bytes, _cores=lambda: 3),
        mock.patch.object(steps, "_CYCLES_PER_THREAD", 200),
    ):
        yield
