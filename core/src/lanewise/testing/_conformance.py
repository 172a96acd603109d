"""The pytest class that tests a backend."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any, ClassVar, Literal

from lanewise._errors import InputError
from lanewise.testing import _contracts, _graphs, _leaks
from lanewise.testing._fusion import check_graph
from lanewise.testing._kit import Kit
from lanewise.testing._own_cases import Case
from lanewise.testing._replay import noting
from lanewise.testing._reuse import check_reuse
from lanewise.testing._samples import Sample
from lanewise.testing._shapes import check_large, check_many_shapes, check_other_shapes
from lanewise.testing._single_nodes import check_operator
from lanewise.testing._suite import Suite
from lanewise.testing._threads import check_threads
from lanewise.testing._tolerance import Tolerance

WITH_AN_OPERATOR = (
    "test_operator",
    "test_chains",
    "test_shapes",
    "test_large_tensors",
    "test_reuse",
    "test_threads",
)
_GRAPHS_FOR_AN_OPERATOR = 12


def conformance_tests(
    backend: str,
    *,
    options: Mapping[str, Any] | None = None,
    cases: int = 30,
    graphs: int = 1000,
    steps: int = 0,
    precision: Literal["float32", "float16"] = "float32",
    skip: Collection[str] = (),
    extra_cases: Iterable[Case] = (),
) -> type:
    """A pytest class that tests an installed backend against `ref`. Give it a name that starts with `Test`.

    It runs each operator that the backend claims: alone, in small graphs, at several shapes, beside other
    models and from several threads. It also looks for leaks, and checks the backend's memory.

    Args:
        backend: The backend's id.
        options: The backend's own options.
        cases: How many seeded random nodes each operator runs on alone.
        graphs: The most chains of operators to draw. The other tests of graphs shrink and grow with it.
        steps: How far a quantised result may be from the reference's.
        precision: With "float16", the backend may compute float32 tensors in half precision.
        skip: What to leave out: an operator, as "Conv", a test, as "test_threads", or the two together, as
            "test_shapes[Conv]". A name that matches no test is an `InputError`.
        extra_cases: Further nodes to test, such as those of the plugin's own operators.
    """
    for name, count in ("cases", cases), ("graphs", graphs):
        if not isinstance(count, int) or count < 0:
            raise InputError(f"{name} must be a whole number of 0 or more, not {count!r}")
    skipped = [skip] if isinstance(skip, str) else list(skip)
    kit = Kit(backend, options, Tolerance(steps, precision), list(extra_cases), skipped)
    _check_skips(kit)
    return type("Conformance", (_Tests,), {"suite": Suite(kit, cases, graphs)})


def _check_skips(kit: Kit) -> None:
    tests = [name for name in vars(_Tests) if name.startswith("test_")]
    for name in kit.skipped:
        pair = re.fullmatch(r"(\w+)\[(.+)\]", str(name))
        operator = pair[2] if pair and pair[1] in WITH_AN_OPERATOR else str(name)
        if name not in tests and not kit.claims_operator(operator):
            raise InputError(
                f"skip names {name!r}, which is no test, and no operator that {kit.backend.id} claims. "
                f"The tests are {', '.join(tests)}"
            )


class _Tests:
    suite: ClassVar[Suite]

    def pytest_generate_tests(self, metafunc: Any) -> None:
        if "operator" in metafunc.fixturenames:
            kit = self.suite.kit
            assert kit.claimed_operators, (
                f"backend {kit.backend.id!r} claims no operator that the kit has cases for; give extra_cases"
            )
            metafunc.parametrize("operator", self.suite.operators_of(metafunc.function.__name__))

    def test_operator(self, operator: str) -> None:
        self.suite.leave_if_skipped("test_operator", operator)
        check_operator(self.suite.kit, operator, self.suite.cases)

    def test_chains(self, operator: str) -> None:
        self.suite.leave_if_skipped("test_chains", operator)
        for chain in self.suite.chains:
            if chain.first == operator:
                _check_graph(_graphs.draw_chain(self.suite.kit, chain))

    def test_graphs(self) -> None:
        self.suite.leave_if_skipped("test_graphs")
        kit = self.suite.kit
        count = min(self.suite.count_for("test_graphs"), _GRAPHS_FOR_AN_OPERATOR * len(kit.operators))
        for number in range(count):
            sample = _graphs.draw_branching_graph(kit, number)
            _check_graph(sample)
            if sample and number % 3 == 2 and self.suite.may_resize(sample):
                with noting(kit, sample.program, sample.trial.arrays):
                    check_other_shapes(sample)
        for operator in kit.operators[: min(count, 2)]:
            sample = next(_graphs.samples_of(kit, operator, 0), None)
            _check_graph(sample and _graphs.widened(sample))

    def test_shapes(self, operator: str) -> None:
        self.suite.leave_if_skipped("test_shapes", operator)
        self.suite.check_samples("test_shapes", operator, check_other_shapes)

    def test_many_shapes(self) -> None:
        self.suite.leave_if_skipped("test_many_shapes")
        kit = self.suite.kit
        for sample in (it for name in kit.operators for it in _graphs.samples_of(kit, name, 0)):
            with noting(kit, sample.program, sample.trial.arrays):
                if self.suite.may_resize(sample) and check_many_shapes(sample):
                    return

    def test_large_tensors(self, operator: str) -> None:
        self.suite.leave_if_skipped("test_large_tensors", operator)
        self.suite.check_samples("test_large_tensors", operator, check_large)

    def test_reuse(self, operator: str) -> None:
        self.suite.leave_if_skipped("test_reuse", operator)
        self.suite.check_samples("test_reuse", operator, check_reuse)

    def test_threads(self, operator: str) -> None:
        self.suite.leave_if_skipped("test_threads", operator)
        self.suite.check_samples("test_threads", operator, check_threads)

    def test_leaks(self) -> None:
        """One test for all operators, since it is slow to fail, and a leak is seldom in only one."""
        self.suite.leave_if_skipped("test_leaks")
        for manager in self.suite.kit.managers:
            _leaks.check_blocks(manager)
        for operator in self.suite.operators_of("test_leaks"):
            self.suite.check_samples("test_leaks", operator, _leaks.check_leaks)

    def test_memory_managers(self) -> None:
        self.suite.leave_if_skipped("test_memory_managers")
        for manager in self.suite.kit.managers:
            _contracts.check_manager(manager)

    def test_tensor_handles(self) -> None:
        self.suite.leave_if_skipped("test_tensor_handles")
        backend = self.suite.kit.backend
        for factory in backend.factories:
            assert factory.id.startswith((backend.id, "host")), "a factory's id starts with its backend's"
            _contracts.check_factory(factory)


def _check_graph(sample: Sample | None) -> None:
    if sample is not None:
        with noting(sample.kit, sample.program, sample.trial.arrays):
            check_graph(sample)
