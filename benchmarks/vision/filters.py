"""Filters of wider types and other shapes, and pyramids."""

from collections.abc import Iterator

from benchmarks.vision.case import Case, Photo


def cases(photo: Photo) -> Iterator[Case]:
    yield from ()
