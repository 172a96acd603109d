"""The groups of rows, and the choice among them that `-m` makes."""

from collections.abc import Iterator, Sequence

from benchmarks.vision import basics, camera, features, filters, geometry, pixels
from benchmarks.vision.case import Case, Photo

GROUPS = {
    "basics": basics.cases,
    "camera": camera.cases,
    "filters": filters.cases,
    "geometry": geometry.cases,
    "features": features.cases,
    "pixels": pixels.cases,
}


def chosen_cases(photo: Photo, words: Sequence[str]) -> Iterator[tuple[str, Case]]:
    """Each row with its group. A word picks a whole group, or else the rows whose names contain it."""
    parts = [word.lower() for word in words if word not in GROUPS]
    for group, cases in GROUPS.items():
        is_whole = not words or group in words
        if is_whole or parts:
            for case in cases(photo):
                if is_whole or any(part in case.name.lower() for part in parts):
                    yield group, case
