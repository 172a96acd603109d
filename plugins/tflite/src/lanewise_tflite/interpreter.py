"""A stand-in for `tflite_runtime.interpreter` and `ai_edge_litert.interpreter`."""

from __future__ import annotations

import enum
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import lanewise as lw
from lanewise.plugin import Array, Limits, ModelFile
from lanewise_tflite._delegates import NO_DELEGATES, Delegate, load_delegate
from lanewise_tflite._runner import Runner
from lanewise_tflite._schema import Model, Signature
from lanewise_tflite._variables import Variables

__all__ = ["Delegate", "Interpreter", "OpResolverType", "SignatureRunner", "load_delegate"]


class OpResolverType(enum.Enum):
    """Accepted, but without effect."""

    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


class Interpreter:
    """A model with a buffer for each input and output. Tensors go by the file's own indices.

    Like the original it has state, so each thread needs its own.

    Args:
        model_path: A TFLite file.
        model_content: Its contents, in place of the path.
        experimental_delegates: Ignored, with a warning.
        num_threads: As `threads` for `lanewise.compile`.
        experimental_op_resolver_type: Has no effect.
        experimental_preserve_all_tensors: Whether `get_tensor` can give intermediate tensors.
        backends: As for `lanewise.compile`.
        limits: As for `lanewise.compile`.
        experimental: LiteRT's other keywords that start with "experimental_", which have no effect.
    """

    def __init__(
        self,
        model_path: str | os.PathLike[str] | None = None,
        model_content: bytes | None = None,
        experimental_delegates: Sequence[object] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: object = OpResolverType.AUTO,
        experimental_preserve_all_tensors: bool = False,
        *,
        backends: Sequence[str] | None = None,
        limits: Mapping[str, int] | None = None,
        **experimental: object,
    ) -> None:
        if unknown := [key for key in experimental if not key.startswith("experimental_")]:
            raise TypeError(f"Interpreter() got an unexpected keyword argument {unknown[0]!r}")
        if (model_path is None) == (model_content is None):
            raise lw.InputError("give either model_path or model_content")
        if experimental_delegates:
            warnings.warn(NO_DELEGATES, stacklevel=2)
        file = ModelFile(bytes(model_content or b"") if model_path is None else Path(model_path))
        threads = num_threads if num_threads and num_threads > 0 else None
        checked = Limits.from_mapping(limits)
        self._model = Model.parse(file, checked)
        self._variables = Variables()
        compile = partial(lw.compile, backends=backends, threads=threads, limits=limits)
        self._runners = [
            Runner(self._model, index, checked, compile, self._variables, experimental_preserve_all_tensors)
            for index in range(len(self._model.subgraphs))
        ]
        self._main = self._runners[0]

    def allocate_tensors(self) -> None:
        """Compile the model, unless that has been done for inputs of these shapes."""
        self._main.allocate()

    def invoke(self) -> None:
        """Run the model on what its inputs hold."""
        self._main.invoke()

    def set_tensor(self, tensor_index: int, value: ArrayLike) -> None:
        """Copy `value`, which must have the tensor's type and shape, into an input or a variable."""
        self._main.write(tensor_index, value)

    def get_tensor(self, tensor_index: int, subgraph_index: int = 0) -> Array:
        """A copy of a tensor. Intermediate ones need `experimental_preserve_all_tensors`."""
        runner = self._runner(subgraph_index) if subgraph_index else self._main
        return runner.buffer(tensor_index).copy()

    def tensor(self, tensor_index: int) -> Callable[[], Array]:
        """A function that gives the tensor's own memory, which is valid until the next `invoke`."""
        return partial(self._main.buffer, tensor_index)

    def resize_tensor_input(self, input_index: int, tensor_size: ArrayLike, strict: bool = False) -> None:
        """Give an input a new shape. With `strict`, only the sizes that the file leaves open may change.

        An output is accepted too, but its shape always follows from the inputs'.
        """
        self._main.resize(input_index, tuple(map(int, np.ravel(tensor_size))), strict)

    def reset_all_variables(self) -> None:
        """Give the variables their initial values again."""
        self._variables.reset()

    def num_subgraphs(self) -> int:
        """The number of subgraphs in the file."""
        return len(self._runners)

    def get_input_details(self) -> list[dict[str, Any]]:
        """The name, index, shape, type and quantisation of each input."""
        return list(map(self._main.details, self._model.subgraphs[0].inputs))

    def get_output_details(self) -> list[dict[str, Any]]:
        """The same for each output."""
        return list(map(self._main.details, self._model.subgraphs[0].outputs))

    def get_tensor_details(self, subgraph_index: int = 0) -> list[dict[str, Any]]:
        """The same for each tensor of a subgraph."""
        runner = self._runner(subgraph_index)
        return list(map(runner.details, range(len(runner.subgraph.tensors))))

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        """The names of the inputs and outputs of each signature, by its key."""
        return {
            key: {"inputs": sorted(signature.inputs), "outputs": sorted(signature.outputs)}
            for key, signature in sorted(self._model.signatures.items())
        }

    def get_signature_runner(self, signature_key: str | None = None) -> SignatureRunner:
        """The key may be left out if the model has one signature."""
        signatures = self._model.signatures
        if signature_key is None and len(signatures) == 1:
            (signature_key,) = signatures
        if signature_key is None or signature_key not in signatures:
            raise lw.InputError(f"signature_key must be one of {list(signatures)}, not {signature_key!r}")
        signature = signatures[signature_key]
        return SignatureRunner(self._runners[signature.subgraph], signature)

    def _get_ops_details(self) -> list[dict[str, object]]:
        """Private in LiteRT, but its only list of the operators, so tools call it."""
        return [
            {
                "index": at,
                "op_name": it.name,
                "inputs": np.array(it.inputs, np.int32),
                "outputs": np.array(it.outputs, np.int32),
            }
            for at, it in enumerate(self._model.subgraphs[0].operators)
        ]

    def _runner(self, index: int) -> Runner:
        if not 0 <= index < len(self._runners):
            raise lw.InputError(f"there is no subgraph {index}; the model has {len(self._runners)}")
        return self._runners[index]


class SignatureRunner:
    """One of a model's named functions, which is called with its inputs as keywords."""

    def __init__(self, runner: Runner, signature: Signature) -> None:
        self._runner, self._signature = runner, signature

    def __call__(self, /, **inputs: ArrayLike) -> dict[str, Array]:
        """Run on inputs of any shapes that the model can take."""
        runner, indices = self._runner, self._signature.inputs
        if inputs.keys() != indices.keys():
            raise lw.InputError(f"the signature takes {list(indices)}, not {list(inputs)}")
        for name, value in inputs.items():
            runner.resize(indices[name], np.shape(value), strict=False)
            runner.write(indices[name], value)
        runner.invoke()
        return {name: runner.buffer(index).copy() for name, index in sorted(self._signature.outputs.items())}

    def get_input_details(self) -> dict[str, dict[str, Any]]:
        """The details of each input, by its name in the signature."""
        return {name: self._runner.details(index) for name, index in self._signature.inputs.items()}

    def get_output_details(self) -> dict[str, dict[str, Any]]:
        """The details of each output, by its name in the signature."""
        return {name: self._runner.details(index) for name, index in self._signature.outputs.items()}
