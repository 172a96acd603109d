"""Lanewise as an `onnx.backend.base.Backend`. The module serves as one too, as ONNX's test runner expects."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx.backend import base

import lanewise as lw
from lanewise.plugin import Array, ModelFile
from lanewise_onnx._importer import NEWEST_OPSET
from lanewise_onnx._structured import StructuredModel, open_model

__all__ = ["Backend", "is_compatible", "prepare", "run_model", "run_node", "supports_device"]

_COMPILE_OPTIONS = ("backends", "limits", "options", "precision", "shapes", "threads")


class _Outputs(tuple[Array, ...]):
    """Indexed by position or by name. ONNX's own `namedtupledict` makes a class for every call."""

    _by_name: Mapping[str, Array]

    def __getitem__(self, key: Any) -> Any:
        return self._by_name[key] if isinstance(key, str) else super().__getitem__(key)


class _Prepared(base.BackendRep):
    def __init__(self, model: lw.Model | StructuredModel) -> None:
        self._model = model

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Array, ...]:
        """`inputs` is a mapping by name, a sequence in the graph's order, or the one array."""
        results = self._model.run(_by_name([info.name for info in self._model.inputs], inputs))
        outputs = _Outputs(results[info.name] for info in self._model.outputs)
        outputs._by_name = results
        return outputs


class Backend(base.Backend):
    """Keywords that `lanewise.compile` knows, such as `backends=`, go to it. Others are ignored."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        """Only the device is judged, so that a test suite fails, and does not skip, what cannot run."""
        return cls.supports_device(device)

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> base.BackendRep:
        if not cls.supports_device(device):
            raise lw.BackendError(f"the device must be 'CPU', not {device!r}; choose a GPU with backends=")
        options = {key: kwargs[key] for key in _COMPILE_OPTIONS if key in kwargs}
        if isinstance(model, onnx.ModelProto):
            return _Prepared(open_model(ModelFile(model.SerializeToString()), **options))
        return _Prepared(lw.compile(model, **options))

    @classmethod
    def run_node(
        cls, node: onnx.NodeProto, inputs: Any, device: str = "CPU", outputs_info: Any = None, **kwargs: Any
    ) -> tuple[Array, ...]:
        """Runs `node` in the opset `opset_version`, by default the newest."""
        arrays = _by_name([name for name in node.input if name], inputs)
        arrays = {name: np.asarray(array) for name, array in arrays.items()}
        typed = [
            onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in arrays.items()
        ]
        results = [onnx.ValueInfoProto(name=name) for name in node.output if name]
        versions = {node.domain: 1, "": kwargs.get("opset_version", NEWEST_OPSET)}
        model = onnx.helper.make_model(
            onnx.helper.make_graph([node], node.op_type, typed, results),
            opset_imports=[onnx.helper.make_opsetid(*entry) for entry in versions.items()],
        )
        return cls.prepare(model, device, **kwargs).run(arrays)


def _by_name(names: Sequence[str], inputs: Any) -> Mapping[str, Any]:
    if isinstance(inputs, Mapping):
        return inputs
    listed = inputs if isinstance(inputs, list | tuple) else [inputs]
    if len(listed) != len(names):
        raise lw.InputError(f"{len(listed)} inputs were given for the {len(names)} called {list(names)}")
    return dict(zip(names, listed, strict=True))


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
