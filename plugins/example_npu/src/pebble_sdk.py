"""The SDK of a make-believe NPU, in NumPy: a network builder, a compiler and a driver.

Like a real one, it knows nothing of Lanewise. Images are NHWC, and a convolution's weights are OHWI.
"""

import io
import itertools
import json
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

VERSION = "1.0"
SRAM_BYTES = 2 << 20  # Each tensor must fit.
_FRACTION_BITS = 32  # Of the fixed-point factors that rescale sums.

Array: TypeAlias = NDArray[Any]
Layer: TypeAlias = dict[str, Any]  # As JSON holds it. Tensors and arrays go by their numbers.

compilations = 0  # So far, in this process.
loaded: dict[int, tuple[Layer, list[Array]]] = {}  # The device's memory, by handle.
_handles = itertools.count()


class TooLarge(Exception):
    """The compiler's refusal."""


class Tensor(NamedTuple):
    """Its elements stand for `scale * (stored - zero_point)`."""

    shape: Sequence[int]
    dtype: str
    scale: float = 1
    zero_point: int = 0


class Network:
    """Each method adds a layer, and returns the number of its result."""

    def __init__(self) -> None:
        self.tensors: list[Tensor] = []
        self.layers: list[Layer] = []
        self.arrays: list[Array] = []

    def input(self, result: Tensor) -> int:
        return self._layer("input", result)

    def constant(self, array: Array, result: Tensor) -> int:
        return self._layer("constant", result, array=self._store(array))

    def reshape(self, x: int, result: Tensor) -> int:
        return self._layer("reshape", result, x=x)

    def add(self, a: int, b: int, result: Tensor) -> int:
        factors = [int(_fixed(self.tensors[it].scale / result.scale)) for it in (a, b)]
        return self._layer("add", result, operands=[a, b], factors=factors)

    def conv(
        self,
        x: int,
        weights: Array,
        weight_scales: Array,
        bias: Array,
        result: Tensor,
        *,
        strides: Sequence[int],
        pads: Sequence[Sequence[int]],
        groups: int,
    ) -> int:
        """`bias` has real numbers. `pads` has the amounts before and after, for the height and the width."""
        factors = _fixed(self.tensors[x].scale * weight_scales / result.scale)
        arrays = [self._store(it) for it in (weights, factors, _fixed(bias / result.scale))]
        return self._layer("conv", result, x=x, arrays=arrays, strides=strides, pads=pads, groups=groups)

    def _layer(self, kind: str, result: Tensor, **fields: object) -> int:
        self.tensors.append(result)
        self.layers.append({"kind": kind, **fields})
        return len(self.layers) - 1

    def _store(self, array: Array) -> int:
        self.arrays.append(array)
        return len(self.arrays) - 1


def compile(network: Network, outputs: Sequence[int]) -> bytes:
    """A blob with the layers and their weights, for these shapes alone."""
    global compilations
    compilations += 1
    for tensor in network.tensors:
        if (size_bytes := math.prod(tensor.shape) * np.dtype(tensor.dtype).itemsize) > SRAM_BYTES:
            raise TooLarge(f"a tensor of {size_bytes:,} bytes does not fit in {SRAM_BYTES:,} bytes of SRAM")
    listing = json.dumps({"tensors": network.tensors, "layers": network.layers, "outputs": outputs})
    np.savez(blob := io.BytesIO(), listing, *network.arrays)
    return blob.getvalue()


def load(blob: bytes) -> int:
    """Put a blob on the device, and return its handle."""
    listing, *arrays = np.load(io.BytesIO(blob)).values()
    handle = next(_handles)
    loaded[handle] = json.loads(listing.item()), arrays
    return handle


def unload(handle: int) -> None:
    del loaded[handle]


def run(handle: int, inputs: Sequence[Array]) -> list[Array]:
    """Several threads may call this at once."""
    listing, arrays = loaded[handle]
    tensors, waiting = [Tensor(*it) for it in listing["tensors"]], iter(inputs)
    results: list[Array] = []

    def centred(number: int) -> Array:
        return results[number].astype(np.int64) - tensors[number].zero_point

    for layer, tensor in zip(listing["layers"], tensors, strict=True):
        match layer:
            case {"kind": "input"}:
                results.append(next(waiting))
            case {"kind": "constant", "array": number}:
                results.append(arrays[number])
            case {"kind": "reshape", "x": x}:
                results.append(results[x].reshape(tensor.shape))
            case {"kind": "add", "operands": [a, b], "factors": [a_factor, b_factor]}:
                results.append(_rounded(centred(a) * a_factor + centred(b) * b_factor, tensor))
            case {"kind": "conv", "x": x, "arrays": numbers}:
                weights, factors, bias = (arrays[it] for it in numbers)
                sums = _convolve(centred(x), weights, layer, tensor.shape)
                results.append(_rounded(sums * factors + bias, tensor))
    return [results[it] for it in listing["outputs"]]


def _convolve(x: Array, weights: Array, layer: Layer, shape: Sequence[int]) -> Array:
    """The sums are exact in float64, in which NumPy multiplies matrices quickly."""
    (_, height, width, channels), (down, across), groups = shape, layer["strides"], layer["groups"]
    padded = np.pad(x.astype(np.float64), [(0, 0), *layer["pads"], (0, 0)])
    grouped = padded.reshape(*padded.shape[:3], groups, weights.shape[3])
    sums = np.zeros((*shape[:3], groups, channels // groups))
    for row, column in np.ndindex(weights.shape[1:3]):
        pixels = grouped[:, row::down, column::across][:, :height, :width]
        tap = weights[:, row, column].reshape(groups, channels // groups, weights.shape[3])
        sums += np.einsum("nhwgi,goi->nhwgo", pixels, tap.astype(np.float64), optimize=groups == 1)
    return sums.reshape(shape).astype(np.int64)


def _fixed(numbers: Array | float) -> Array:
    return np.asarray(np.rint(np.multiply(numbers, 2.0**_FRACTION_BITS)), np.int64)


def _rounded(fixed: Array, result: Tensor) -> Array:
    """Halves round up, as in most integer hardware."""
    limits = np.iinfo(result.dtype)
    whole = (fixed + (1 << (_FRACTION_BITS - 1))) >> _FRACTION_BITS
    return np.asarray(np.clip(whole + result.zero_point, limits.min, limits.max), result.dtype)
