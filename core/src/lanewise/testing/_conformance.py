"""The pytest class that tests a backend."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from typing import Any, ClassVar, Literal
from unittest import SkipTest

from lanewise._errors import InputError
from lanewise.testing import _contracts, _graphs, _leaks
from lanewise.testing._fusion import check_graph
from lanewise.testing._kit import Kit
from lanewise.testing._own_cases import Case
from lanewise.testing._replay import noting
from lanewise.testing._reuse import check_reuse
from lanewise.testing._samples import Sample
from lanewise.testing._shapes import check_large, check_other_shapes
from lanewise.testing._single_nodes import check_operator
from lanewise.testing._threads import check_threads
from lanewise.testing._tolerance import Tolerance

# For each test, how many chains there are to one of its own graphs, which take longer.
_SHARES = {
    "test_graphs": 5,
    "test_shapes": 4,
    "test_large_tensors": 20,
    "test_reuse": 12,
    "test_threads": 12,
    "test_leaks": 40,
}
_SAMPLES_FOR_AN_OPERATOR = 6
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
    suite = _Suite(
        Kit(backend, options, Tolerance(steps, precision), list(extra_cases), skipped), cases, graphs
    )
    suite.check_skips()
    return type("Conformance", (_Tests,), {"suite": suite})


class _Suite:
    """Shares the graphs out among the operators."""

    def __init__(self, kit: Kit, cases: int, graphs: int) -> None:
        self.kit, self.cases, self._graphs = kit, cases, graphs

    @cached_property
    def chains(self) -> list[_graphs.Chain]:
        return _graphs.plan_chains(self.kit, self._graphs)

    def count_for(self, test: str) -> int:
        return -(-self._graphs // _SHARES[test])

    def operators_of(self, test: str) -> list[str]:
        """The parameters of a test that takes an operator."""
        if test == "test_chains":
            return sorted({chain.first for chain in self.chains})
        if test in _SHARES:
            return sorted(self.kit.operators[: self.count_for(test)])
        return self.kit.claimed_operators

    def check_skips(self) -> None:
        tests = [name for name in vars(_Tests) if name.startswith("test_")]
        for name in self.kit.skipped:
            pair = re.fullmatch(r"(\w+)\[(.+)\]", str(name))
            operator = pair[2] if pair and pair[1] in WITH_AN_OPERATOR else str(name)
            if name not in tests and not self.kit.claims_operator(operator):
                raise InputError(
                    f"skip names {name!r}, which is no test, and no operator that {self.kit.backend.id} "
                    f"claims. The tests are {', '.join(tests)}"
                )

    def leave_if_skipped(self, test: str, operator: str = "") -> None:
        for name in test, operator, f"{test}[{operator}]":
            if name in self.kit.skipped:
                raise SkipTest(f"skip names {name}")

    def check_samples(self, test: str, operator: str, check: Callable[[Sample], bool]) -> None:
        """Run `check` on the operator's share of graphs. One that it has no use for is drawn again."""
        share = self.count_for(test) // len(self.kit.operators)
        # Without the place, each operator that has only one graph would have it in floats.
        first = 0 if share > 1 else self.kit.operators.index(operator) % 2
        for number in range(first, first + min(max(share, 1), _SAMPLES_FOR_AN_OPERATOR)):
            for sample in _graphs.samples_of(self.kit, operator, number):
                with noting(self.kit, sample.program, sample.trial.arrays):
                    if check(sample):
                        break


WITH_AN_OPERATOR = (
    "test_operator",
    "test_chains",
    "test_shapes",
    "test_large_tensors",
    "test_reuse",
    "test_threads",
)


class _Tests:
    suite: ClassVar[_Suite]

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
            if sample and number % 4 == 3 and "test_shapes" not in kit.skipped:
                with noting(kit, sample.program, sample.trial.arrays):
                    check_other_shapes(sample)
        for operator in kit.operators[: min(count, 2)]:
            sample = next(_graphs.samples_of(kit, operator, 0), None)
            _check_graph(sample and _graphs.widened(sample))

    def test_shapes(self, operator: str) -> None:
        self.suite.leave_if_skipped("test_shapes", operator)
        self.suite.check_samples("test_shapes", operator, check_other_shapes)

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
