"""Times the wild files beside their home runtimes, through the drop-in classes."""

import statistics
from collections.abc import Sequence
from functools import partial

from benchmarks.agreement import disagreement
from benchmarks.drop_ins import at_home, in_lanewise
from benchmarks.report import machine, table
from benchmarks.timing import Options, race
from benchmarks.wild_files import FILES, LOOPS, paths


def measure(options: Options) -> str:
    rows: list[list[object]] = []
    speed_ups = {}
    for path in paths(FILES, options):
        error = disagreement(path)
        ours, home = in_lanewise(path), at_home(path)
        inputs = home.make_inputs(0)
        runs = {"ours": partial(ours.run, inputs), "home": partial(home.run, inputs)}
        seconds = race(runs, quick=options.quick)
        speed_ups[path.name] = seconds["home"] / seconds["ours"]
        share = f"{error:.0%}" if error <= 1 else f"wrong: {error:.0%}"
        rows.append([path.stem, share, 1e6 * seconds["ours"], 1e6 * seconds["home"], speed_ups[path.name]])

    def add_mean(title: str, names: Sequence[str]) -> None:
        if figures := [speed_ups[name] for name in names if name in speed_ups]:
            rows.append([title, None, None, None, statistics.geometric_mean(figures)])

    add_mean("geometric mean of the loops and wake words", LOOPS)
    add_mean("geometric mean of the others", [name for name in FILES if name not in LOOPS])
    add_mean("**geometric mean of all**", FILES)
    header = ["microseconds a call", "error, of that allowed", "Lanewise", "home runtime", "speed-up"]
    return f"{table(header, rows)}\n\n{machine('onnxruntime', 'ai-edge-litert')}"
