"""Builds small quantised programs, and runs them on the native kernels and on the reference."""

import numpy as np
from tests.neon.neon_harness import run_program

from lanewise._model.compile import compile_unoptimized
from lanewise.plugin import Builder, Network, Quantized, TensorInfo, TensorType, Value, operators


def bytes_type(storage="uint8", scale=0.05, offset=-9):
    """A type whose zero point is `offset` from the middle of its range."""
    return Quantized.of(storage, scale, offset + (128 if storage == "uint8" else 0))


class Case(Builder):
    """A program with seeded inputs."""

    def __init__(self, seed=0):
        super().__init__()
        self.random = np.random.default_rng(seed)
        self.arrays = {}

    def data(self, shape, element):
        dtype = element.storage if isinstance(element, Quantized) else np.dtype(element)
        if dtype.kind == "f":
            return self.random.standard_normal(shape).astype(dtype)
        bounds = np.iinfo(dtype)
        return self.random.integers(bounds.min, bounds.max, shape, dtype, endpoint=True)

    def input(self, shape, element, array=None):
        element = element if isinstance(element, Quantized) else np.dtype(element)
        value = Value(TensorType(element, tuple(shape)), f"x{len(self.arrays)}")
        self.arrays[value] = self.data(shape, element) if array is None else np.asarray(array, value.dtype)
        return value

    def constant(self, shape, element):
        return Value.of(self.data(shape, element), element)

    def weights(self, shape, axis=0, storage="int8", per_channel=True, zero_points=False, constant=True):
        count = shape[axis] if per_channel else 1
        middle = 128 if storage == "uint8" else 0
        offsets = self.random.integers(-20, 20, count) if zero_points else 0
        element = Quantized.of(storage, self.random.uniform(0.005, 0.01, count), middle + offsets, axis)
        return self.constant(shape, element) if constant else self.input(shape, element)

    def bias(self, x, w, channels):
        scales = np.float32(x.element.scale) * np.array(w.element.scale, np.float32)
        return Value.of(self.random.integers(-9000, 9000, channels), Quantized.of(np.int32, scales, 0, 0))

    def conv(self, x, columns, kernel, storage=None, weights=None, **attributes):
        """A convolution whose results are spread over the range of their type."""
        shape = (columns, x.shape[-1] // attributes.get("group", 1), *kernel)
        w = self.weights(shape, **weights or {})
        result = sums_type(storage or x.dtype.name, x, np.prod(shape[1:]))
        op = operators.Conv(channels_last=True, **attributes)
        return self.add(op, x, w, self.bias(x, w, columns), element=result)

    def clip(self, x, low, high):
        bounds = (Value.of(bound, np.float32) for bound in (low, high))
        return self.add(operators.Clip(), x, *bounds, element=x.element)

    def network(self, *outputs):
        infos = tuple(TensorInfo.of(f"y{index}", value.type) for index, value in enumerate(outputs))
        return Network(self.program(self.arrays, outputs), infos)

    @property
    def feeds(self):
        return {value.name: array for value, array in self.arrays.items()}

    def reference(self, *outputs):
        return list(compile_unoptimized(self.network(*outputs)).run(self.feeds).values())

    def check(self, *outputs, kernels=None, steps=0, threads=1):
        """The native kernels, which must be those named, give the reference's results."""
        used = []
        program = self.program(self.arrays, outputs)
        results = run_program(program, *self.arrays.values(), kernels=used, threads=threads)
        for actual, expected in zip(results, self.reference(*outputs), strict=True):
            if steps:
                difference = np.abs(actual.astype(int) - expected)
                assert difference.max() <= steps and difference.mean() < 0.02, program.nodes
            else:
                np.testing.assert_array_equal(actual, expected, strict=True, err_msg=str(program.nodes))
        assert kernels is None or [name for name in used if name != "clamp_i8" or name in kernels] == kernels
        return results


def sums_type(storage, x, depth):
    return bytes_type(storage, x.element.scale * 0.7 * max(depth, 1) ** 0.5, 5)
