"""Models whose every call has a size that they have never seen, beside ONNX Runtime."""

import itertools
import random
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from benchmarks import inputs
from benchmarks.corpus import fetch
from benchmarks.inputs import Array
from benchmarks.origins import OutOfReachError
from benchmarks.report import machine, table
from benchmarks.runtimes import OURS, RUNTIMES, Run
from benchmarks.speed import agrees, expected_outputs
from benchmarks.timing import Options, in_fresh_process
from benchmarks.workloads import Workload

_CALLS, _QUICK_CALLS = 100, 20
_UNCOUNTED_CALLS = 5


class Sizes(NamedTuple):
    """The sizes that a model's users have."""

    description: str
    ranges: Sequence[range]
    feed: Callable[..., dict[str, Array]]  # From a number in each range.

    def feeds(self, count: int) -> Iterator[dict[str, Array]]:
        """No two have the same shapes."""
        return itertools.starmap(
            self.feed, random.Random(0).sample([*itertools.product(*self.ranges)], count)
        )


def _page(height: int, width: int) -> dict[str, Array]:
    return {"x": inputs.page_of_text(height, width)}


def _portrait(height: int, width: int) -> dict[str, Array]:
    return {"input": inputs.photo_planes(fetch("astronaut.png"), height, width)}


_SENTENCES = Sizes("4 to 256 tokens", [range(4, 257)], inputs.sentence)
MODELS = {
    "minilm_l6": _SENTENCES,
    "minilm_l6_dynq": _SENTENCES,
    "piper": Sizes("20 to 200 phonemes", [range(20, 201)], inputs.phonemes),
    "ppocr_det": Sizes("sides of 320 to 960", [range(320, 961, 32)] * 2, _page),
    "ppocr_rec": Sizes("48 by 64 to 960", [range(48, 49), range(64, 961)], _page),
    "yunet": Sizes("256 to 736 by 320 to 1280", [range(256, 737, 32), range(320, 1281, 32)], _portrait),
}


class Seconds(NamedTuple):
    """For one call."""

    new: float
    repeated: float
    peer: float
    has_traced: bool


def _timed(run: Run, feed: dict[str, Array]) -> float:
    start = time.perf_counter()
    run(feed)
    return time.perf_counter() - start


def _time_calls(name: str, count: int) -> list[Seconds] | None:
    """None if our answer is wrong."""
    import lanewise as lw

    work = Workload(name, fetch(f"{name}.onnx"), {})
    model, peer = lw.compile(work.path, threads=1), RUNTIMES["ort"].load(work, 1)

    def ours(feed: dict[str, Array]) -> list[Array]:
        return list(model.run(feed).values())

    def plans_made() -> int:
        return sum(stage.history.planned for stage in model._executor.planner.stages)

    calls = []
    for feed in MODELS[name].feeds(_UNCOUNTED_CALLS + count):
        # The peer runs before each of our calls, so that all find the caches equally cold.
        peer_seconds, plans = _timed(peer, feed), plans_made()
        new = _timed(ours, feed)
        peer(feed)
        calls.append(Seconds(new, _timed(ours, feed), peer_seconds, plans_made() > plans))
    work = Workload(name, work.path, feed)
    return calls[_UNCOUNTED_CALLS:] if agrees(work, OURS, ours(feed), expected_outputs(work)) else None


def new_shapes(options: Options) -> str:
    rows: list[list[object]] = []
    speed_ups = []
    for name in options.models or MODELS:
        if name not in MODELS:
            raise SystemExit(f"this section has no model called {name!r}; choose among {', '.join(MODELS)}")
        try:
            fetch(f"{name}.onnx")
        except OutOfReachError as error:
            options.left_out[name] = str(error)
            continue
        label = f"{name}, {MODELS[name].description}"
        calls = in_fresh_process(_time_calls, name, _QUICK_CALLS if options.quick else _CALLS)
        if calls is None:
            rows.append([label, "wrong", None, None, None, None])
            continue
        ours, peer = statistics.mean(it.new for it in calls), statistics.mean(it.peer for it in calls)
        replayed = [it for it in calls if not it.has_traced] or calls
        slowdown = sum(it.new for it in replayed) / sum(it.repeated for it in replayed)
        speed_ups.append(peer / ours)
        rows.append(
            [label, 1e3 * ours, 1e3 * peer, peer / ours, sum(it.has_traced for it in calls), slowdown]
        )
    if len(speed_ups) == len(rows) > 1:
        rows.append(["**geometric mean**", None, None, statistics.geometric_mean(speed_ups), None, None])
    header = ["model", "Lanewise", "ONNX Runtime", "speed-up", "calls that traced", "new over repeated"]
    return f"{table(header, rows)}\n\n{machine('onnxruntime')}"
