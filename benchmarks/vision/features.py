"""Edges, corners, optical flow, HOG and connected components."""

from collections.abc import Iterator

from benchmarks.vision.case import Case, Photo


def cases(photo: Photo) -> Iterator[Case]:
    yield from ()
