"""The backend's one kernel, which calls an operator's function."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np

from lanewise import BackendError, InputError
from lanewise.plugin import Array, Kernel, Node, Op, TensorHandle
from lanewise_ref import _quantized
from lanewise_ref._registry import evaluate


class NumpyKernel(Kernel):
    name = "numpy"

    def __init__(self, node: Node[Op]) -> None:
        self._node = node
        self._is_quantized = any(value.quantization for value in (*node.present_inputs, *node.outputs))

    def compute(self, inputs: Sequence[Array | None]) -> Sequence[Array]:
        node = self._node
        try:
            with np.errstate(all="ignore"):  # NaN, infinity and wrapped integers are answers, not faults.
                if self._is_quantized:
                    results = _quantized.compute(node, inputs)
                else:
                    results = evaluate(node.op, inputs, len(node.outputs))
                pairs = zip(results, node.outputs, strict=True)
                return [result.astype(value.dtype, copy=False) for result, value in pairs]
        except InputError as error:
            raise InputError(f"{node}: {error}") from None
        except MemoryError as error:
            raise BackendError(f"{node}: out of memory ({error})") from error

    def run(
        self,
        inputs: Sequence[TensorHandle | None],
        outputs: Sequence[TensorHandle],
        scratch: TensorHandle | None,
    ) -> None:
        with ExitStack() as stack:
            arrays = [stack.enter_context(handle.map("r")) if handle else None for handle in inputs]
            for handle, result in zip(outputs, self.compute(arrays), strict=True):
                assert result.shape == handle.type.shape, f"{self._node} gave the shape {result.shape}"
                handle.write(result)
