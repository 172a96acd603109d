"""Compares the native backend with the reference backend, one node or one short program at a time."""

import numpy as np
from neon_harness import run_program

from lanewise.plugin import Builder, TensorType, Value
from lanewise_ref._kernel import NumpyKernel

rng = np.random.default_rng(0)


def normal(*shape):
    return np.asarray(rng.standard_normal(shape), np.float32)


def whole(*shape, dtype=np.float32, low=-100, high=100):
    return np.asarray(rng.integers(low, high, shape)).astype(dtype)


def ints(*numbers):
    return Value.of(numbers, np.int64)


def check(op, *inputs, then=(), count=None, tolerance=0, **options):
    """An array is an input, and a `Value` a constant. `then` lists (operator, operands...) that follow."""
    fed, graph = {}, Builder()

    def value(operand):
        if not isinstance(operand, np.ndarray):
            return operand
        fed[made := Value(TensorType(operand.dtype, operand.shape))] = operand
        return made

    outputs = graph.add_all(op, list(map(value, inputs)), count=count)
    for link, *operands in then:
        outputs = [graph.add(link, outputs[0], *map(value, operands))]
    program = graph.program(fed, outputs)
    actual = run_program(program, *fed.values(), **options)
    for node in program.nodes:
        arrays = [each and (each.array() if each.is_constant else fed[each]) for each in node.inputs]
        fed.update(zip(node.outputs, NumpyKernel(node).compute(arrays), strict=True))
    for got, output in zip(actual, outputs, strict=True):
        case = f"{op} of {program.nodes[0].inputs}"
        if tolerance:
            np.testing.assert_allclose(got, fed[output], rtol=tolerance, atol=tolerance, err_msg=case)
        else:
            np.testing.assert_array_equal(got, fed[output], err_msg=case)
