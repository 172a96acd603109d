"""Runs a function of arrays on a backend, and compares it with the reference."""

import numpy as np

import lanewise as lw
from lanewise_neon._device import instruction_sets

BORDERS = ("replicate", "constant", "reflect", "valid")
BASE_SETS = [name for name in instruction_sets() if "-" not in name]


def noise(*shape, dtype=np.uint8, seed=0):
    """All of a type's range, with its ends well represented."""
    random = np.random.default_rng([seed, *shape])
    if np.dtype(dtype).kind == "f":  # The range of a float image is from 0 to 1.
        return random.random(shape, dtype)
    limits = np.iinfo(dtype)
    values = random.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    ends = random.choice(np.array([limits.min, limits.max], dtype), shape)
    return np.where(random.random(shape) < 0.2, ends, values)


def cropped(array):
    """The same pixels inside a larger image."""
    larger = np.full([size + 5 for size in array.shape[:2]] + list(array.shape[2:]), 77, array.dtype)
    crop = larger[2:-3, 3:-2]
    crop[...] = array
    return crop


def results(function, arrays, backend, **options):
    found = lw.jit(function, backends=[backend], **options)(*arrays)
    return list(found) if isinstance(found, tuple | list) else [found]


def assert_matches_reference(function, arrays, backend, note="", **options):
    expected = results(function, arrays, "ref")
    for actual, wanted in zip(results(function, arrays, backend, **options), expected, strict=True):
        np.testing.assert_array_equal(actual, wanted, f"{note} on {[x.shape for x in arrays]}", strict=True)
