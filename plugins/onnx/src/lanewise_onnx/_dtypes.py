"""ONNX's element types."""

from __future__ import annotations

from functools import cache

import numpy as np

from lanewise import ModelError, UnsupportedError
from lanewise.plugin import DType

# TensorProto.DataType: each code's name in ONNX, then in NumPy or ml_dtypes.
_TYPES = {
    1: ("float", "float32"),
    2: ("uint8", "uint8"),
    3: ("int8", "int8"),
    4: ("uint16", "uint16"),
    5: ("int16", "int16"),
    6: ("int32", "int32"),
    7: ("int64", "int64"),
    9: ("bool", "bool"),
    10: ("float16", "float16"),
    11: ("double", "float64"),
    12: ("uint32", "uint32"),
    13: ("uint64", "uint64"),
    14: ("complex64", "complex64"),
    15: ("complex128", "complex128"),
    16: ("bfloat16", "bfloat16"),
    17: ("float8e4m3fn", "float8_e4m3fn"),
    18: ("float8e4m3fnuz", "float8_e4m3fnuz"),
    19: ("float8e5m2", "float8_e5m2"),
    20: ("float8e5m2fnuz", "float8_e5m2fnuz"),
    21: ("uint4", "uint4"),
    22: ("int4", "int4"),
    23: ("float4e2m1", "float4_e2m1fn"),
    24: ("float8e8m0", "float8_e8m0fnu"),
    25: ("uint2", "uint2"),
    26: ("int2", "int2"),
    27: ("float6e2m3", "float6_e2m3fn"),
    28: ("float6e3m2", "float6_e3m2fn"),
}
_STRING = 8
_CODES = {numpy_name: code for code, (_, numpy_name) in _TYPES.items()}
CODES_BY_TYPE_NAME = {f"tensor({onnx_name})": code for code, (onnx_name, _) in _TYPES.items()}

PACKED_BITS = {21: 4, 22: 4, 23: 4, 25: 2, 26: 2, 27: 6, 28: 6}
"""The types that files store in less than a byte each. In memory each element has a whole one."""


@cache
def dtype_of(code: int) -> DType:
    if code == _STRING:
        raise UnsupportedError("string tensors are not supported")
    if code not in _TYPES:
        raise ModelError(f"{code} is not one of ONNX's element types")
    name = _TYPES[code][1]
    if hasattr(np, name):
        return np.dtype(name)
    import ml_dtypes

    if not hasattr(ml_dtypes, name):
        raise UnsupportedError(f"{name} needs a newer ml_dtypes than {ml_dtypes.__version__}")
    return np.dtype(name)  # Importing ml_dtypes has taught NumPy the name.


def code_of(dtype: DType) -> int:
    if dtype.name not in _CODES:
        raise UnsupportedError(f"ONNX has no type for {dtype}")
    return _CODES[dtype.name]


def type_name(dtype: DType) -> str:
    """Such as "tensor(float)"."""
    return f"tensor({_TYPES[code_of(dtype)][0]})"
