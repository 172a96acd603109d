"""Chooses how a node is converted. Most need nothing but their operator's class."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial

import numpy as np

from lanewise import ModelError, UnsupportedError
from lanewise.plugin import Value
from lanewise.plugin import operators as ops
from lanewise_onnx import _control, _older, _optionals, _retired, _sequences
from lanewise_onnx._proto import NodeProto
from lanewise_onnx._site import Converter, Site
from lanewise_onnx._tensors import Tensor

_CONSTANT_TYPES = {
    "value_float": "float32",
    "value_floats": "float32",
    "value_int": "int64",
    "value_ints": "int64",
}


def find_converter(node: NodeProto) -> Converter | None:
    if converter := _converters(node.domain).get(node.op_type):
        return converter
    op_type = ops.find(node.op_type, domain=node.domain)
    if op_type is not None:
        return partial(Site.emit, op_type=op_type)
    # Retired operators come last, as a custom operator may have the same name.
    return None if node.domain else _retired.CONVERTERS.get(node.op_type)


def _constant(site: Site) -> Sequence[Value]:
    if len(site.attributes) != 1:
        raise ModelError(f"{site} must have one attribute, not {len(site.attributes)}")
    ((name, value),) = site.attributes.items()
    if isinstance(value, Tensor):
        return [value.constant(site.scope.importing.limits)]
    if name not in _CONSTANT_TYPES:
        raise UnsupportedError(f"the attribute {name!r} is not supported")
    return [Value.of(value, _CONSTANT_TYPES[name])]


def _constant_of_shape(site: Site) -> Sequence[Value]:
    if "value" not in site.attributes:
        return site.emit()
    value = site.take("value", Tensor).constant(site.scope.importing.limits)
    if value.type.size_bytes != value.dtype.itemsize:
        raise ModelError(f"{site} must fill with one number, not {value.type}")
    return site.emit(value=value.array().item(), dtype=value.dtype)


def _cast_like(site: Site) -> Sequence[Value]:
    like = site.required(1)
    del site.inputs[1:]
    return site.emit(ops.Cast, to=like.dtype)


def _dropout(site: Site) -> Sequence[Value]:
    x, training = site.required(0), site.input(2)
    if training and not (training.is_constant and training.ints() == (0,)):
        return site.emit()
    if site.count == 1:
        return [x]
    kept = ops.ConstantOfShape(value=1, dtype=x.dtype if site.opset < 10 else np.dtype(np.bool_))
    return [x, site.add(kept, site.add(ops.Shape(), x))]


def _batch_normalization(site: Site) -> Sequence[Value]:
    if site.take("training_mode", int, 0):
        return site.emit(ops.TrainingBatchNormalization)
    if site.count > 1:
        raise UnsupportedError("training is not supported before opset 14")
    if not site.take("spatial", int, 1):
        return _older.batch_normalization_of_each_element(site)
    return site.emit()


def _split(site: Site) -> Sequence[Value]:
    if "split" in site.attributes:
        site.inputs[1:] = [Value.of(site.take("split", tuple), np.int64)]
    if (lengths := site.input(1)) and lengths.type.shape == (0,):
        del site.inputs[1:]
    count = len(site.node.outputs)
    if site.take("num_outputs", int, count) != count:
        raise ModelError(f"{site} has {count} outputs, which is not its num_outputs")
    return site.emit(num_outputs=count)


def _stft(site: Site) -> Sequence[Value]:
    """PyTorch leaves out the last axis of a real signal."""
    signal = site.required(0)
    if len(signal.type.shape or ()) == 2:
        site.inputs[0] = site.add(ops.Unsqueeze(), signal, Value.of([-1], np.int64))
    return site.emit()


_STANDARD: dict[str, Converter] = {
    "BatchNormalization": _batch_normalization,
    "CastLike": _cast_like,
    "Constant": _constant,
    "ConstantOfShape": _constant_of_shape,
    "Dropout": _dropout,
    "SimplifiedLayerNormalization": partial(Site.emit, op_type=ops.RMSNormalization),  # ONNX Runtime's name.
    "Split": _split,
    "STFT": _stft,
    **_control.CONVERTERS,
    **_older.CONVERTERS,
    **_optionals.CONVERTERS,
    **_sequences.CONVERTERS,
}


@lru_cache(maxsize=8)
def _converters(domain: str) -> Mapping[str, Converter]:
    if domain != "com.microsoft":
        return {} if domain else _STANDARD
    # Imported here, so that other models do not wait for them.
    from lanewise_onnx import _microsoft, _microsoft_attention, _microsoft_multi_head, _nbits

    return {
        **_microsoft.CONVERTERS,
        **_microsoft_attention.CONVERTERS,
        **_microsoft_multi_head.CONVERTERS,
        **_nbits.CONVERTERS,
    }
