"""The conformance tests of a backend."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import Any, Literal
from unittest import SkipTest

import numpy as np

from lanewise import _backends
from lanewise import _operators as operators
from lanewise._api.hookspecs import Settings
from lanewise._errors import FallbackWarning, InputError
from lanewise._ir import registry
from lanewise._ir.builder import Builder
from lanewise._ir.graph import Node, Program
from lanewise._ir.infer import retype
from lanewise._ir.op import Op
from lanewise._ir.types import Array
from lanewise._ir.value import Value
from lanewise._model.compile import compile
from lanewise.testing import _contracts, _recipes  # noqa: F401  Importing the recipes registers them.
from lanewise.testing._cases import draw_node, first_operand, is_comparable
from lanewise.testing._draw import Draw
from lanewise.testing._guard import run_guarded
from lanewise.testing._reference import (
    attribute_matters,
    defaults,
    evaluate,
    network_of,
    reference,
)
from lanewise.testing._tolerance import Tolerance

_DRAWS_TO_FIND_A_CLAIM = 60  # Even a type that is drawn one time in ten is then all but sure to come up.
_DRAWS_FOR_EACH_CASE = 10
_DRAWS_TO_TEST_EVERY_ATTRIBUTE = 300
_THREADS = 2


class Kit:
    def __init__(
        self, backend: str, options: Mapping[str, Any] | None, cases: int, tolerance: Tolerance | None = None
    ) -> None:
        self._tolerance = tolerance or Tolerance()
        self._name, self._cases = backend, cases
        self._options = {backend: options} if options else {}

    @cached_property
    def backend(self) -> _backends.Backend:
        return _backends.select(
            [self._name], Settings(threads=_THREADS, precision=self._tolerance.precision), self._options
        )[0][0]

    def claimed_operators(self) -> list[str]:
        return [name for name in registry.names() if any(self._claimed(name, _DRAWS_TO_FIND_A_CLAIM))]

    def check_operator(self, name: str) -> None:
        for index, (draw, node) in enumerate(self.cases_of(name)):
            try:
                self._check_needs(node)
                self._check_results(draw, node, among_others=index % 3 == 2)
            except Exception as error:
                kinds = (
                    "absent" if v is None else f"{'constant ' * v.is_constant}{v.type}" for v in node.inputs
                )
                outputs = ", ".join(str(value.type) for value in node.outputs)
                error.add_note(f"on {self.backend.id}: {node.op} of {', '.join(kinds)}, giving {outputs}")
                raise

    def cases_of(self, name: str) -> Iterator[tuple[Draw, Node[Op]]]:
        """The first nodes that the backend claims, then one for each attribute that none of those tests."""
        draws = max(_DRAWS_TO_TEST_EVERY_ATTRIBUTE, _DRAWS_FOR_EACH_CASE * self._cases)
        tested: set[str] = set()
        for index, (draw, node) in enumerate(self._claimed(name, draws)):
            untested = defaults(node.op).keys() - tested
            if index >= self._cases and not untested:
                return
            decisive = {each for each in untested if attribute_matters(node, each, draw.arrays)}
            if index < self._cases or decisive:
                tested |= decisive
                yield draw, node

    def _claimed(self, name: str, draws: int) -> Iterator[tuple[Draw, Node[Op]]]:
        op_type = registry.find(name)
        if op_type is None or not is_comparable(op_type):
            return
        for seed in range(draws):
            draw = Draw(f"{name} {seed}", self.backend.info.channels_last)
            node = draw_node(draw, op_type, first_operand(draw, op_type))
            if node and not any(backend.refusal(node) for backend in (self.backend, reference())):
                yield draw, node

    def _check_needs(self, node: Node[Op]) -> None:
        program = Program.of(_variables(node), [node], node.outputs)
        for part in (self.backend.optimize(program) or program).nodes:
            is_planned = all(
                v.type.is_concrete and v.type.size_bytes for v in (*part.outputs, *_variables(part))
            )
            if is_planned and not part.is_view and (kernel := self.backend.create_kernel(part)):
                assert isinstance(kernel.name, str), "a kernel needs a name"
                _contracts.check_needs(part, kernel.configure())

    def _check_results(self, draw: Draw, node: Node[Op], among_others: bool) -> None:
        expected, first = evaluate(node, draw.arrays), node.outputs[0]
        embeds = among_others and all(v.type.is_concrete and v.rank for v in (_variables(node)[0], first))
        program = _embedded(draw, node) if embeds else Program.of(_variables(node), [node], node.outputs)
        backends = list(dict.fromkeys([self.backend.id, reference().id]))
        with warnings.catch_warnings(action="ignore", category=FallbackWarning):
            model = compile(
                network_of(program),
                backends=backends,
                threads=_THREADS,
                precision=self._tolerance.precision,
                options=self._options,
            )
        arrays = [draw.arrays[value] for value in program.inputs]
        copies = [array.copy() for array in arrays]
        # A first run on other data leaves the memory dirty, and shows a kernel that keeps state.
        model(*(np.flip(array) if array.dtype.kind == "f" else array for array in arrays))
        feed = {f"x{index}": array for index, array in enumerate(copies)}
        results = list(model.run(feed).values())
        if embeds:
            run_guarded(model, feed)
        for array, copy in zip(arrays, copies, strict=True):
            np.testing.assert_array_equal(copy, array, err_msg="an input was written to")
        if embeds:
            before, results[0], after = np.split(results[0], 3, axis=-1)
            np.testing.assert_array_equal(
                [before, after], [arrays[-1]] * 2, err_msg="it wrote past its output"
            )
        for output, actual, wanted in zip(node.outputs, results, expected, strict=True):
            self._tolerance.assert_agrees(node, output, actual, wanted)


def _variables(node: Node[Op]) -> list[Value]:
    return [value for value in dict.fromkeys(node.present_inputs) if not value.is_constant]


def _embedded(draw: Draw, node: Node[Op]) -> Program:
    """`node` between a Split and a Concat, so that its operands lie in the arena, perhaps strided."""
    (x, *others), builder = _variables(node), Builder()
    array: Array = draw.arrays[x]
    whole = draw.input(np.concatenate([np.flip(array), array], axis=-1), x.element)
    part = builder.add_all(operators.Split(axis=-1), [whole, draw.ints([x.sizes[-1]] * 2)], count=2)[1]
    result, *rest = builder.append(retype(node, [part if value is x else value for value in node.inputs]))
    neighbour = draw.tensor(result.sizes, result.element)
    joined = builder.add(operators.Concat(axis=-1), neighbour, result, neighbour)
    return builder.program([whole, *others, neighbour], [joined, *rest])


def conformance_tests(
    backend: str,
    *,
    options: Mapping[str, Any] | None = None,
    cases: int = 30,
    steps: int = 0,
    precision: Literal["float32", "float16"] = "float32",
    skip: Collection[str] = (),
) -> type:
    """A pytest class that tests an installed backend. Give it a name that starts with `Test`.

    Each operator that the backend claims runs on `cases` seeded random nodes, over awkward shapes and types,
    against the reference backend. One more follows for each attribute that makes no difference to those.
    Its memory managers, its handles and its kernels' needs and windows are checked against their contracts.
    `options` are the backend's own. `steps` is how far a quantised result may be from the reference's,
    `precision` is what the backend computes float32 tensors in, and `skip` names operators to leave out.
    """
    kit = Kit(backend, options, cases, Tolerance(steps, precision))
    if skip and (unknown := set(skip) - set(kit.claimed_operators())):
        raise InputError(f"skip names {sorted(unknown)}, but backend {backend!r} claims no such operator")

    class Conformance:
        def pytest_generate_tests(self, metafunc: Any) -> None:
            if "operator" in metafunc.fixturenames:
                claimed = kit.claimed_operators()
                assert claimed, f"backend {backend!r} claims no operator that the kit has cases for"
                metafunc.parametrize("operator", claimed)

        def test_operator(self, operator: str) -> None:
            if operator in skip:
                raise SkipTest(f"skip names {operator}")
            kit.check_operator(operator)

        def test_memory_managers(self) -> None:
            for manager in {*kit.backend.managers, *(factory.manager for factory in kit.backend.factories)}:
                _contracts.check_manager(manager)

        def test_tensor_handles(self) -> None:
            for factory in kit.backend.factories:
                assert factory.id.startswith((kit.backend.id, "host")), (
                    "a factory's id starts with its backend's"
                )
                _contracts.check_factory(factory)

    return Conformance
