"""Plain array code, colour, pointwise functions and statistics."""

from collections.abc import Iterator

from benchmarks.vision.case import Case, Photo


def cases(photo: Photo) -> Iterator[Case]:
    yield from ()
