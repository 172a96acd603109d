"""Runs one graph in every way that there is, and compares each with the oracle."""

import contextlib
import functools
import os
import pickle
import zlib
from unittest import mock

import onnx_judge
import open_sizes
from surroundings import feeds_of, noting, small_machine

import lanewise as lw
from lanewise._backends import Backend
from lanewise._model.compile import compile_unoptimized
from lanewise.testing._draw import Draw
from lanewise.testing._reference import network_of
from lanewise.testing._replay import listing
from lanewise.testing._shapes import opened
from lanewise.testing._trials import distance
from lanewise_neon import _device as device


class Comparison:
    """Each method raises at the first wrong answer, with notes that say where it was."""

    def __init__(self, graph):
        self._graph, self._draw = graph, Draw(f"{graph.spec.seed} machine")
        axes = open_sizes.open_axes(graph)
        self._network = network_of(opened(graph.program, axes))
        self._cases = open_sizes.cases(graph, axes)

    @functools.cached_property
    def _file(self):
        with contextlib.suppress(lw.UnsupportedError):
            return onnx_judge.to_onnx(self._graph.program)

    def __str__(self):
        return listing(self._network.program)

    def on_the_cpu(self):
        """On the best instruction set at every size, and on one other at the graph's own."""
        with noting("ref, unoptimised"):
            self._check_model(compile_unoptimized(self._network), self._cases)
        *lesser, best = device.instruction_sets()
        other = lesser[self._graph.spec.seed % len(lesser)] if lesser else best
        threads = self._draw.one_of(1, 1, 2, 3)
        with small_machine(cache_bytes=self._draw.one_of(8, 24, 24, 512) << 10):
            for isa, cases in (other, self._cases[:1]), (best, self._cases):
                with noting(f"{isa}, {threads} threads"), mock.patch.dict(os.environ, LANEWISE_ISA=isa):
                    model = lw.compile(self._network, backends=["neon", "ref"], threads=threads)
                    self._check_model(model, cases)
            with noting("saved and opened"):
                self._check_model(pickle.loads(pickle.dumps(model)), self._cases[-1:])
            self._check_mixed(["neon"], threads=threads)

    def with_opencl(self):
        with noting("cl"):
            self._check_model(lw.compile(self._network, backends=["cl", "ref"]), self._cases)
        self._check_mixed(self._draw.one_of(["cl", "neon"], ["neon", "cl"]), threads=1)

    def through_onnx(self):
        if self._file:
            with noting("imported from ONNX"):
                model = lw.compile(self._file, backends=["neon", "ref"], threads=1)
                self._check_model(model, self._cases[:1], exact_sums=False)

    def with_onnx_runtime(self):
        """Returns whether it judged the graph. It has not, if ONNX's own evaluator sides with us."""
        if not self._file:
            return False
        own, unsigned = self._cases[0], onnx_judge.with_unsigned_factors(self._graph.program)
        file = self._file if unsigned is self._graph.program else onnx_judge.to_onnx(unsigned)
        if (results := onnx_judge.verdict(self._graph, file, feeds_of(own.arrays))) is None:
            return False
        if not (dispute := self._difference(own.trial, results, exact_sums=False)):
            return True
        opinion = onnx_judge.second_opinion(file, feeds_of(own.arrays))
        assert opinion and not self._difference(own.trial, opinion, exact_sums=False), (
            f"ONNX Runtime's {dispute}"
        )
        return False

    def _check_mixed(self, backends, threads):
        with noting(f"{backends} and ref, mixed"), _picky(self._graph.spec.seed):
            self._check_model(
                lw.compile(self._network, backends=[*backends, "ref"], threads=threads), self._cases
            )

    def _check_model(self, model, cases, exact_sums=True):
        for case in (*cases, cases[0]):  # The last run finds the others' data in its arena.
            with noting(str(case)):
                feeds = feeds_of(case.arrays)
                if case.trial is None:
                    _check_refusal(model, feeds)
                else:
                    difference = self._difference(case.trial, model.run(feeds).values(), exact_sums)
                    assert not difference, difference
                unchanged = (
                    a.tobytes() == b.tobytes() for a, b in zip(feeds.values(), case.arrays, strict=True)
                )
                assert all(unchanged), "it wrote to an input"

    def _difference(self, trial, results, exact_sums):
        """What is wrong with `results`, or None."""
        for index, (value, actual) in enumerate(zip(self._graph.program.outputs, results, strict=True)):
            expected, tolerance = trial.arrays[value], trial.tolerance(value, exact_sums)
            if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
                return f"output {index} is {actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}"
            if (error := distance(actual, expected)) > tolerance:
                return f"output {index} is off by {error:.3g}; {tolerance:.3g} is allowed"
        return None


def _check_refusal(model, feeds):
    with contextlib.suppress(lw.ModelError, lw.InputError):
        model.run(feeds)
        raise AssertionError("it ran, though these inputs do not fit the graph as it was written")


def _picky(seed):
    """Has each backend but the reference refuse a random third of the nodes, which forces crossings."""
    honest = Backend.refusal

    def refusal(backend, node):
        refuses = backend.id != "ref" and zlib.crc32(f"{seed} {backend.id} {node.name}".encode()) % 3 == 0
        return "picked at random" if refuses else honest(backend, node)

    return mock.patch.object(Backend, "refusal", refusal)
