"""Run real packages on their own runtime and under `lanewise exec`, and compare the results.

The packages go into a virtual environment in build/packages. It needs uv, and the dependency group `corpus`.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from benchmarks.inputs import Array
from scripts.packages import environment
from scripts.packages.cases import CASES, Case


def main() -> int:
    parser = argparse.ArgumentParser("python -m scripts.packages", description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(CASES))
    parser.add_argument("--light", action="store_true", help="only those that need no large download")
    arguments = parser.parse_args()
    if unknown := {*arguments.names} - {*CASES}:
        parser.error(f"no case is called {', '.join(unknown)}")
    names = [name for name in arguments.names or CASES if CASES[name].is_light or not arguments.light]
    environment.install({requirement for name in names for requirement in CASES[name].requirements})
    failed = [name for name in names if not passes(name, CASES[name])]
    print(f"failed: {', '.join(failed)}" if failed else f"all {len(names)} agree")
    return 1 if failed else 0


def passes(name: str, case: Case) -> bool:
    start = time.monotonic()
    try:
        files = [make() for make in case.files]
        theirs = results(environment.run_on_peer, case.program, files)
        ours = results(environment.run_on_lanewise, case.program, files)
    except subprocess.CalledProcessError as error:
        print(f"{name}: FAILED: {error}", flush=True)
        return False
    errors = dict(compare(ours, theirs))
    is_close = all(error <= case.tolerance for error in errors.values())
    listed = ", ".join(f"{key} {error:.2g}" for key, error in errors.items())
    verdict = "agrees" if is_close else f"DIFFERS by more than {case.tolerance:g}"
    print(f"{name}: {verdict} ({listed}), in {time.monotonic() - start:.0f} s", flush=True)
    return is_close


def results(run: Callable[..., None], program: str, files: Sequence[Path]) -> dict[str, Array]:
    """Each program takes the path of an .npz file to write, and then its case's files."""
    path = environment.FOLDER / "results.npz"
    path.unlink(missing_ok=True)
    run(program, path, *files)
    with np.load(path) as archive:
        return dict(archive)


def compare(ours: Mapping[str, Array], theirs: Mapping[str, Array]) -> Iterator[tuple[str, float]]:
    """The largest error in each result, as a share of its largest value. Only floats may differ at all."""
    for key, expected in theirs.items():
        actual = ours[key]
        if actual.shape != expected.shape or not expected.size:  # An empty result would prove nothing.
            yield key, np.inf
        elif expected.dtype.kind == "f":
            yield key, np.abs(actual - expected).max() / np.abs(expected).max()
        else:
            yield key, 0 if np.array_equal(actual, expected) else np.inf


if __name__ == "__main__":
    sys.exit(main())
