"""Every row beside OpenCV, at 1080p and one thread."""

import statistics
from collections import defaultdict
from typing import NamedTuple

import cv2

from benchmarks import corpus, report
from benchmarks.timing import Options, race
from benchmarks.vision.case import Photo
from benchmarks.vision.groups import chosen_cases

_FURTHER_GROUPS = ("filters", "geometry", "features", "pixels")


class Row(NamedTuple):
    name: str
    our_ms: float
    their_ms: float
    speed_up: float


def measure(options: Options) -> str:
    cv2.setNumThreads(1)
    photo = Photo(cv2.imread(str(corpus.fetch("coffee.png")), cv2.IMREAD_COLOR_RGB), (1080, 1920))
    groups: dict[str, list[Row]] = defaultdict(list)
    for group, case in chosen_cases(photo, options.models):
        ours, theirs = race(case.contestants(), quick=options.quick, brief=True).values()
        groups[group].append(Row(case.name, ours * 1e3, theirs * 1e3, theirs / ours))
    if not groups:
        raise LookupError(f"no group or row is called {', '.join(options.models)}")
    columns = ["Lanewise, ms", "OpenCV, ms", "speed-up"]
    tables = [report.table([group, *columns], rows) for group, rows in groups.items()]
    return "\n\n".join([_summary(groups), *tables, report.machine("opencv-contrib-python-headless")])


def _summary(groups: dict[str, list[Row]]) -> str:
    basics = groups.get("basics", [])
    parts = {
        "**all rows**": [row for rows in groups.values() for row in rows],
        "basics in grey": [row for row in basics if row.name.endswith("grey")],
        "basics in RGB": [row for row in basics if row.name.endswith("RGB")],
        ", ".join(_FURTHER_GROUPS): [row for group in _FURTHER_GROUPS for row in groups.get(group, [])],
    }
    speed_ups = {name: [row.speed_up for row in rows] for name, rows in parts.items() if rows}
    return report.table(
        ["speed-up over OpenCV", "rows", "geometric mean", "least", "losses"],
        (
            [name, len(each), statistics.geometric_mean(each), min(each), sum(one < 1 for one in each)]
            for name, each in speed_ups.items()
        ),
    )
