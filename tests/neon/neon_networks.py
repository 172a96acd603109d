"""Small float networks, written as functions and checked against the reference backend."""

import numpy as np
from neon_harness import run_program

import lanewise_ref
from lanewise.plugin import Builder, Settings, Spatial, TensorType, Value, operators
from lanewise_neon._device import Device


def device():
    return Device(Settings())


def around(tile):
    return sorted({1, tile - 1, tile, tile + 1, 2 * tile + 1} - {0})


class Net:
    """`net.Conv(x, w, pads=...)` adds a node. Data are small whole numbers, whose float sums are exact."""

    def __init__(self, seed=0):
        self.builder, self.inputs, self.rng = Builder(), {}, np.random.default_rng(seed)

    def numbers(self, shape):
        return self.rng.integers(-3, 4, shape).astype(np.float32)

    def input(self, *shape):
        value = Value(TensorType(np.dtype(np.float32), shape))
        self.inputs[value] = self.numbers(shape)
        return value

    def constant(self, *shape):
        return Value.of(self.numbers(shape))

    def __getattr__(self, name):
        op = getattr(operators, name)

        def add(*inputs, **attributes):
            if issubclass(op, Spatial):
                attributes = {"channels_last": True} | attributes
            values = [Value.of(x, np.float32) if isinstance(x, int | float) else x for x in inputs]
            return self.builder.add(op(**attributes), *values)

        return add

    def run(self, *outputs, threads=1, kernels=None):
        program = self.builder.program(self.inputs, outputs)
        return run_program(program, *self.inputs.values(), threads=threads, kernels=kernels)

    def reference(self, *outputs):
        arrays = dict(self.inputs)
        for node in self.builder.program(self.inputs, outputs).nodes:
            operands = [
                value and (value.array() if value.is_constant else arrays[value]) for value in node.inputs
            ]
            (arrays[node.output],) = lanewise_ref.lanewise_create_kernel(node).compute(operands)
        return [arrays[output] for output in outputs]

    def check(self, *outputs, tolerance=0.0, threads=1):
        """Compares to within `tolerance` of the largest value, and returns the names of the kernels."""
        kernels = []
        results = self.run(*outputs, threads=threads, kernels=kernels)
        for actual, expected in zip(results, self.reference(*outputs), strict=True):
            margin = tolerance * np.abs(expected[np.isfinite(expected)]).max(initial=0)
            close = np.isclose(actual, expected, rtol=0, atol=margin, equal_nan=True)
            assert actual.shape == expected.shape
            assert close.all(), (
                f"{kernels} of {self.builder.nodes} differ at {np.argwhere(~close)[:4].tolist()}"
            )
        return kernels
