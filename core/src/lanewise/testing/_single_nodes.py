"""Checks each operator by itself."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import chain

import numpy as np

from lanewise import _operators as ops
from lanewise._errors import UnsupportedError
from lanewise._ir.builder import Builder
from lanewise._ir.graph import Node, Program
from lanewise._ir.infer import retype
from lanewise._ir.op import Op
from lanewise._model.model import Model
from lanewise._planning.leases import lease_on
from lanewise.testing import _contracts
from lanewise.testing._draw import Draw
from lanewise.testing._guard import run_guarded
from lanewise.testing._kit import Kit
from lanewise.testing._reference import defaults, program_of, variables
from lanewise.testing._replay import noting

_DRAWS_FOR_EACH_CASE = 10
_DRAWS_TO_TEST_EVERY_ATTRIBUTE = 300
_TRIES_FOR_AN_ATTRIBUTE = 30  # One that makes no difference so often, as a Conv's kernel_shape, never will.


def check_operator(kit: Kit, name: str, count: int) -> None:
    for _, node in kit.own_nodes(name):
        assert not (refusal := kit.backend.refusal(node)), f"it refuses the extra case {node}: {refusal}"
        assert kit.claims(node), f"the extra case {node} needs a `reference`, or its class an `expand`"
    can_embed = not {ops.Split.name, ops.Concat.name} & {*kit.skipped}
    has_run, refusal = False, None
    for index, (draw, node) in enumerate(chain(cases_of(kit, name, count), kit.own_nodes(name))):
        program = program_of([node], node.outputs)
        with noting(kit, program, draw.arrays):
            _check_needs(kit, program)
            model = _check_results(kit, draw, node, among_others=can_embed and index % 3 == 2)
        if model and not has_run:
            placed = model.explain()
            if placed.handovers:  # To the reference, so the case has shown nothing.
                refusal = placed.handovers[0].reason
            else:
                has_run = any(it.backend == kit.backend.id for it in placed.nodes)
    assert has_run or not refusal, f"it claims {name}, but refused the shapes of every case: {refusal}"


def cases_of(kit: Kit, name: str, count: int) -> Iterator[tuple[Draw, Node[Op]]]:
    """The first nodes that the backend claims, then one for each attribute that none of those tests."""
    tested: set[str] = set()
    tries: Counter[str] = Counter()
    for index, (draw, node) in enumerate(_claimed(kit, name, count)):
        plain = defaults(node.op)
        untested = [it for it in plain if it not in tested and tries[it] < _TRIES_FOR_AN_ATTRIBUTE]
        if index >= count and not untested:
            return
        varied = [it for it in untested if getattr(node.op, it) != plain[it]]
        decisive = kit.oracle.decisive_attributes(node, varied, draw.arrays)
        tries.update(varied)
        if index < count or decisive:
            tested |= decisive
            yield draw, node


def _claimed(kit: Kit, name: str, count: int) -> Iterator[tuple[Draw, Node[Op]]]:
    draws, found = max(_DRAWS_TO_TEST_EVERY_ATTRIBUTE, _DRAWS_FOR_EACH_CASE * count), 0
    for case in kit.drawn_nodes(name, draws):
        found += 1
        yield case
    if found < count:  # Few of those draws suit a backend that takes only some quantised nodes.
        for quantized in kit.kinds_of(name):
            yield from kit.drawn_nodes(name, draws, quantized, "" if quantized else "more ")


def _check_needs(kit: Kit, program: Program) -> None:
    for part in (kit.backend.optimize(program) or program).nodes:
        is_planned = all(v.type.is_concrete and v.type.size_bytes for v in (*part.outputs, *variables(part)))
        if not is_planned or part.is_view:
            continue
        try:
            if kernel := kit.backend.create_kernel(part):
                lease = lease_on(kernel)  # noqa: F841  It releases the kernel as it goes.
                assert isinstance(kernel.name, str), "a kernel needs a name"
                _contracts.check_needs(part, kernel.configure())
        except UnsupportedError:  # It refuses this shape, as it may.
            continue


def _check_results(kit: Kit, draw: Draw, node: Node[Op], among_others: bool) -> Model | None:
    """Returns the model, unless the case is beyond the range of the backend's precision."""
    expected, first = kit.oracle.evaluate(node, draw.arrays), node.outputs[0]
    if not kit.tolerance.can_hold([*expected, *(draw.arrays[value] for value in variables(node))]):
        return None
    embeds = among_others and all(v.type.is_concrete and v.rank for v in (variables(node)[0], first))
    program = _embedded(draw, node) if embeds else program_of([node], node.outputs)
    model = kit.compile(program)
    arrays = [draw.arrays[value] for value in program.inputs]
    copies = [array.copy() for array in arrays]
    # A first run on other data leaves the memory dirty, and shows a kernel that keeps state.
    pairs = zip(program.inputs, arrays, strict=True)
    model(*(np.flip(array) if value.real_dtype.kind == "f" else array for value, array in pairs))
    feed = {f"x{index}": array for index, array in enumerate(copies)}
    results = list(model.run(feed).values())
    if embeds:
        run_guarded(model, feed)
    for array, copy in zip(arrays, copies, strict=True):
        np.testing.assert_array_equal(copy, array, err_msg="an input was written to")
    if embeds:
        before, results[0], after = np.split(results[0], 3, axis=-1)
        np.testing.assert_array_equal([before, after], [arrays[-1]] * 2, err_msg="it wrote past its output")
    for output, actual, wanted in zip(node.outputs, results, expected, strict=True):
        kit.tolerance.assert_agrees(node, output, actual, wanted)
    return model


def _embedded(draw: Draw, node: Node[Op]) -> Program:
    """`node` between a Split and a Concat, so that its operands lie in the arena, perhaps strided."""
    (x, *others), builder = variables(node), Builder()
    array = draw.arrays[x]
    whole = draw.input(np.concatenate([np.flip(array), array], axis=-1), x.element)
    part = builder.add_all(ops.Split(axis=-1), [whole, draw.ints([x.sizes[-1]] * 2)], count=2)[1]
    result, *rest = builder.append(retype(node, [part if value is x else value for value in node.inputs]))
    neighbour = draw.tensor(result.sizes, result.element)
    joined = builder.add(ops.Concat(axis=-1), neighbour, result, neighbour)
    return builder.program([whole, *others, neighbour], [joined, *rest])
