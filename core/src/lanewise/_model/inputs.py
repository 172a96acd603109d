"""Checks and converts what a caller passes to a model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lanewise._errors import InputError
from lanewise._ir.types import Array, DType, TensorInfo, format_shape

# How hard NumPy tries to show that views which interleave share no element. Slices take a few steps.
_OVERLAP_STEPS = 1_000_000


def by_name(inputs: Sequence[TensorInfo], defaults: Mapping[str, Array], given: Any) -> list[Any]:
    """What was given for each input, in the model's order."""
    if not isinstance(given, Mapping):
        raise InputError(f"inputs must be a dict with {describe(inputs)}, not {type(given).__name__}")
    check_names("input", inputs, given)
    for info in inputs:
        if info.name not in given and info.name not in defaults:
            raise InputError(f"input {info.name!r} is missing; the model takes {describe(inputs)}")
    return [given[info.name] if info.name in given else defaults[info.name] for info in inputs]


def by_position(
    inputs: Sequence[TensorInfo],
    defaults: Mapping[str, Array],
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
) -> list[Any]:
    if len(args) > len(inputs):
        raise InputError(f"{len(args)} inputs were given, but the model takes {describe(inputs)}")
    named = {info.name: arg for info, arg in zip(inputs, args, strict=False)}
    if twice := named.keys() & kwargs.keys():
        raise InputError(f"input {min(twice)!r} was given both by position and by name")
    return by_name(inputs, defaults, {**named, **kwargs})


def check_names(kind: str, known: Sequence[TensorInfo], given: Mapping[str, Any]) -> None:
    names = {info.name for info in known}
    for name in given:
        if name not in names:
            raise InputError(f"unknown {kind} {name!r}; the model has {describe(known)}")


def describe(tensors: Sequence[TensorInfo]) -> str:
    return ", ".join(f"{it.name!r} {it.dtype}{format_shape(it.shape)}" for it in tensors) or "none"


def convert(info: TensorInfo, given: Any) -> Array:
    """Lists and scalars take the input's type if their numbers fit. An array's type must fit as a whole."""
    try:
        array = np.asarray(given)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"input {info.name!r} is not an array of {info.dtype}: {error}") from error
    if array.dtype == info.dtype:
        return array
    if array.dtype.kind not in "biufV" or array.dtype.names:
        found = array.dtype if isinstance(given, np.ndarray) else type(given).__name__
        raise InputError(f"input {info.name!r} must be numbers of type {info.dtype}, not {found}")
    if _is_lossless(array.dtype, info.dtype):
        return array.astype(info.dtype, order="C")
    wanted = f"input {info.name!r} must be {info.dtype}"
    if not isinstance(given, list | tuple | range | int | float | np.generic):
        stored = ", the stored integers of its quantisation" if info.quantization else ""
        raise InputError(f"{wanted}{stored}, not {array.dtype}, which cannot be converted without loss")
    with np.errstate(all="ignore"):
        converted = array.astype(info.dtype)
        kept = np.isfinite(converted) == np.isfinite(array) if info.dtype.kind in "fV" else converted == array
    if not kept.all():
        raise InputError(f"{wanted}, which cannot hold {array[~kept].flat[0]}")
    return converted


def output_buffers(outputs: Sequence[TensorInfo], out: Any) -> list[Array | None]:
    if type(out) is not dict and not isinstance(out, Mapping):
        raise InputError(f"out must be a dict from output names to arrays, not {type(out).__name__}")
    buffers: list[Array | None] = []
    found = 0
    for name, _, dtype, _ in outputs:
        buffer = out.get(name)
        buffers.append(buffer)
        if buffer is not None:
            found += 1
            if not isinstance(buffer, np.ndarray) or buffer.dtype != dtype:
                given = buffer.dtype if isinstance(buffer, np.ndarray) else type(buffer).__name__
                raise InputError(f"the buffer for output {name!r} must be an array of {dtype}, not {given}")
            if not buffer.flags.writeable:
                raise InputError(f"the buffer for output {name!r} is read-only")
    if found != len(out):
        check_names("output", outputs, out)
    if found > 1:
        _check_apart(out)
    return buffers


def _check_apart(out: Mapping[str, Array | None]) -> None:
    """A buffer may overlap an input, which is read first. Two that overlap cannot both hold their results."""
    earlier: list[tuple[str, Array]] = []
    for name, buffer in out.items():
        if buffer is not None:
            for other_name, other in earlier:
                if np.may_share_memory(buffer, other, _OVERLAP_STEPS):  # type: ignore[arg-type]
                    raise InputError(f"the buffers for outputs {other_name!r} and {name!r} share memory")
            earlier.append((name, buffer))


def _is_lossless(source: DType, target: DType) -> bool:
    # NumPy calls int64 to float64 safe, though it rounds.
    rounds = source.kind in "iu" and target.kind == "f" and source.itemsize >= target.itemsize
    return np.can_cast(source, target, "safe") and not rounds
