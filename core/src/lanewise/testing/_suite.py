"""Shares a bounded number of graphs out among the tests and the operators."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from unittest import SkipTest

from lanewise.testing import _graphs
from lanewise.testing._kit import Kit
from lanewise.testing._replay import noting
from lanewise.testing._samples import Sample

# Each of these tests draws one graph for so many chains, since its graphs take longer.
_SHARES = {
    "test_graphs": 5,
    "test_shapes": 4,
    "test_large_tensors": 20,
    "test_reuse": 12,
    "test_threads": 12,
    "test_leaks": 40,
}
_SAMPLES_FOR_AN_OPERATOR = 6


class Suite:
    """`cases` and `graphs` are as `conformance_tests` takes them."""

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

    def skip_of(self, test: str, operator: str = "") -> str | None:
        """The name in `skip` that rules this test out, if any."""
        return next((it for it in (test, operator, f"{test}[{operator}]") if it in self.kit.skipped), None)

    def leave_if_skipped(self, test: str, operator: str = "") -> None:
        if name := self.skip_of(test, operator):
            raise SkipTest(f"skip names {name}")

    def may_resize(self, sample: Sample) -> bool:
        return not any(self.skip_of("test_shapes", node.op.name) for node in sample.program.nodes)

    def check_samples(self, test: str, operator: str, check: Callable[[Sample], bool]) -> None:
        """Run `check` on the operator's share of graphs. One that it has no use for is drawn again."""
        share = self.count_for(test) // len(self.kit.operators)
        # Where each operator has only one graph, every other one gets a quantised graph.
        first = 0 if share > 1 else self.kit.operators.index(operator) % 2
        for number in range(first, first + min(max(share, 1), _SAMPLES_FOR_AN_OPERATOR)):
            for sample in _graphs.samples_of(self.kit, operator, number):
                with noting(self.kit, sample.program, sample.trial.arrays):
                    if check(sample):
                        break
