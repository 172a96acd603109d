"""Converts between the types of ONNX Runtime, ONNX, NumPy and PyTorch."""

from __future__ import annotations

import importlib

import numpy as np
from numpy.typing import DTypeLike

from lanewise import InputError
from lanewise_onnx._drop_in import InferenceSession, NodeArg
from lanewise_onnx._dtypes import CODES_BY_TYPE_NAME, dtype_of

__all__ = ["TypeHelper"]


class TypeHelper:
    """An `ort_type` is a name such as "tensor(float)". PyTorch is imported only to give one of its types."""

    @staticmethod
    def ort_type_to_onnx_type(ort_type: str) -> int:
        """The number that ONNX gives the type."""
        if ort_type not in CODES_BY_TYPE_NAME:
            raise InputError(f"{ort_type!r} is not the type of a tensor of numbers")
        return CODES_BY_TYPE_NAME[ort_type]

    @staticmethod
    def ort_type_to_numpy_type(ort_type: str) -> type[np.generic]:
        """Such as `numpy.float32`."""
        return dtype_of(TypeHelper.ort_type_to_onnx_type(ort_type)).type

    @staticmethod
    def ort_type_to_torch_type(ort_type: str) -> object:
        """Such as `torch.float32`."""
        return TypeHelper.numpy_type_to_torch_type(TypeHelper.ort_type_to_numpy_type(ort_type))

    @staticmethod
    def numpy_type_to_torch_type(numpy_type: DTypeLike) -> object:
        """PyTorch's type of the same name."""
        torch, name = importlib.import_module("torch"), np.dtype(numpy_type).name
        if not hasattr(torch, name):
            raise InputError(f"PyTorch has no type {name}")
        return getattr(torch, name)

    @staticmethod
    def torch_type_to_numpy_type(torch_type: object) -> type[np.generic]:
        """NumPy's type of the same name."""
        name = str(torch_type).removeprefix("torch.")
        if name not in np.sctypeDict:
            raise InputError(f"NumPy has no type {name}")
        return np.dtype(name).type

    @staticmethod
    def get_input_type(ort_session: InferenceSession, name: str) -> str:
        """The `ort_type` of the input called `name`."""
        return _type_of(name, "input", ort_session.get_inputs())

    @staticmethod
    def get_output_type(ort_session: InferenceSession, name: str) -> str:
        """The `ort_type` of the output called `name`."""
        return _type_of(name, "output", ort_session.get_outputs())

    @staticmethod
    def get_io_onnx_type_map(ort_session: InferenceSession) -> dict[str, int]:
        """ONNX's number for the type of each input and output, by name."""
        return {it.name: TypeHelper.ort_type_to_onnx_type(it.type) for it in _arguments(ort_session)}

    @staticmethod
    def get_io_numpy_type_map(ort_session: InferenceSession) -> dict[str, type[np.generic]]:
        """NumPy's type for each input and output, by name."""
        return {it.name: TypeHelper.ort_type_to_numpy_type(it.type) for it in _arguments(ort_session)}

    @staticmethod
    def get_io_torch_type_map(ort_session: InferenceSession) -> dict[str, object]:
        """PyTorch's type for each input and output, by name."""
        return {it.name: TypeHelper.ort_type_to_torch_type(it.type) for it in _arguments(ort_session)}


def _arguments(session: InferenceSession) -> list[NodeArg]:
    return [*session.get_inputs(), *session.get_outputs()]


def _type_of(name: str, kind: str, arguments: list[NodeArg]) -> str:
    types = {it.name: it.type for it in arguments}
    if name not in types:
        raise InputError(f"there is no {kind} {name!r}; the model has {list(types)}")
    return types[name]
