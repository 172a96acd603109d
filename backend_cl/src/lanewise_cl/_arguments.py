"""Packs a launch's numbers, of which some may be traced, into the bytes that a kernel takes."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import Any

import numpy as np

from lanewise import UnsupportedError
from lanewise.plugin import TracedSize
from lanewise_cl._launch import Argument, Derived


def as_long(number: int) -> Derived:
    return Derived(lambda size: [np.int64(size)], [number])


def as_struct(value: Argument) -> Derived:
    """A number, or a tuple of them, as a function of those that are traced."""
    fields = list(_fields(value))
    traced = [at for at, each in enumerate(fields) if type(each) is TracedSize]

    def make(*sizes: int) -> list[Argument]:
        given = dict(zip(traced, sizes, strict=True))
        return [tuple([given.get(at, each) for at, each in enumerate(fields)])]

    return Derived(make, [fields[at] for at in traced])


def as_bytes(value: Argument) -> bytes:
    if isinstance(value, np.generic):
        return value.tobytes()
    if isinstance(value, tuple):
        return b"".join(map(as_bytes, value))
    return np.float32(value).tobytes() if isinstance(value, float) else struct.pack("i", value)


def _fields(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple):
        for each in value:
            yield from _fields(each)
    elif isinstance(value, int) and not -(2**31) <= value < 2**31:
        raise UnsupportedError(f"cl counts in 32 bits, which a size or step of {value:,} does not fit")
    else:
        yield value
