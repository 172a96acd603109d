"""Random graphs give the same answers on every backend, instruction set and mix, and on ONNX Runtime.

The usual run is one seeded batch. LANEWISE_FUZZ_GRAPHS asks for at least so many graphs, in batches with new
seeds. LANEWISE_FUZZ_SEED replays the one graph that a finding names.
"""

import os
import random
from contextlib import closing

import pytest
from comparisons import Comparison
from examination import Examiner
from rewrite_census import every_rewrite

_BATCH = 1000  # Enough for the rarest rewrite to take effect in every batch, with a wide margin.
_OPENCL_BATCH = 15  # Building programs takes ten times as long as all the rest.
_MIN_JUDGED = 0.7

_LONG_RUN = int(os.environ.get("LANEWISE_FUZZ_GRAPHS", 0))
_REPLAYED = os.environ.get("LANEWISE_FUZZ_SEED")

each_batch = pytest.mark.parametrize("batch", range(-(-_LONG_RUN // _BATCH) or 1))


def outcomes_of(count, *ways):
    first = random.SystemRandom().getrandbits(40) if _LONG_RUN else 0
    seeds = [int(_REPLAYED)] if _REPLAYED else range(first, first + count)
    with closing(Examiner()) as examiner:
        return {seed: examiner.examine(seed, ways) for seed in seeds}


def findings(outcomes):
    return [f"LANEWISE_FUZZ_SEED={seed}\n{it.finding}" for seed, it in outcomes.items() if it.finding]


def blind_spots(outcomes):
    seen = frozenset().union(*(it.rewrites for it in outcomes.values()))
    yield from (f"No graph reached {name}: draw a pattern for it." for name in sorted(every_rewrite() - seen))
    judged = sum(it.is_judged for it in outcomes.values()) / len(outcomes)
    if judged < _MIN_JUDGED:
        yield f"ONNX Runtime judged only {judged:.0%} of the graphs."


def report(problems):
    if problems:
        pytest.fail("\n\n".join(problems), pytrace=False)


@each_batch
def test_the_native_backend_and_onnx_runtime_agree_with_the_reference(batch):
    outcomes = outcomes_of(
        _BATCH, Comparison.on_the_cpu, Comparison.through_onnx, Comparison.with_onnx_runtime
    )
    report([*findings(outcomes), *(() if _REPLAYED else blind_spots(outcomes))])


@pytest.mark.opencl
@each_batch
def test_opencl_agrees_with_the_reference(batch):
    report(findings(outcomes_of(_OPENCL_BATCH, Comparison.with_opencl)))
