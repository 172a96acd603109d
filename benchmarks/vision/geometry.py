"""Warps, crops, turns, resizes of wider types, and the suppression of boxes."""

from collections.abc import Iterator

from benchmarks.vision.case import Case, Photo


def cases(photo: Photo) -> Iterator[Case]:
    yield from ()
