"""`IOBinding`, which says ahead of a run where its inputs are and where its outputs go."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Protocol

from lanewise import InputError
from lanewise.plugin import Array
from lanewise_onnx._drop_in.descriptions import NodeArg
from lanewise_onnx._drop_in.errors import UsageError
from lanewise_onnx._drop_in.values import ElementType, OrtValue, array_at, check_device


class Described(Protocol):
    """What a binding asks of its session."""

    _scalar_outputs: list[str]

    def get_outputs(self) -> list[NodeArg]: ...


class IOBinding:
    """The inputs and outputs of `session.run_with_iobinding`. Nothing is copied when it is bound.

    So each run reads what the inputs hold by then, and writes straight into the outputs' buffers.
    """

    def __init__(self, session: Described) -> None:
        self._output_names = [it.name for it in session.get_outputs()]
        self._scalar_outputs = session._scalar_outputs
        self._inputs: dict[str, Array] = {}
        self._buffers: dict[str, Array | None] = {}  # For each bound output. With None, a run makes one.
        self._results: Mapping[str, Array] = {}

    def bind_cpu_input(self, name: str, arr_on_cpu: Array) -> None:
        """Read an input from an array."""
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        """Read an input from a value."""
        self._inputs[name] = ortvalue.numpy()

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: ElementType,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        """Read an input from the address `buffer_ptr`, which must stay valid. The device must be "cpu"."""
        check_device(device_type)
        self._inputs[name] = array_at(buffer_ptr, element_type, shape)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        """Write an output into a value."""
        _check_output(name, self._output_names)
        self._buffers[name] = ortvalue.numpy()

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: ElementType | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Write an output to the address `buffer_ptr`, or without one into new memory in each run."""
        check_device(device_type)
        _check_output(name, self._output_names)
        if buffer_ptr is None:
            self._buffers[name] = None
        elif element_type is None or shape is None:
            raise UsageError(f"the buffer for output {name!r} needs an element_type and a shape")
        else:
            self._buffers[name] = array_at(buffer_ptr, element_type, shape)

    def get_outputs(self) -> list[OrtValue]:
        """The outputs, in the order in which they were bound."""
        return [OrtValue(self._output(name)) for name in self._buffers]

    def copy_outputs_to_cpu(self) -> list[Array]:
        """Copies of the outputs, in the order in which they were bound."""
        return [self._output(name).copy() for name in self._buffers]

    def clear_binding_inputs(self) -> None:
        """Forget the inputs."""
        self._inputs = {}

    def clear_binding_outputs(self) -> None:
        """Forget the outputs."""
        self._buffers, self._results = {}, {}

    def synchronize_inputs(self) -> None:
        """Has no effect: the inputs are in the host's memory."""

    def synchronize_outputs(self) -> None:
        """Has no effect: a run has finished when it returns."""

    def _run(self, compute: Callable[[Mapping[str, Array], Mapping[str, Array]], dict[str, Array]]) -> None:
        """`compute` takes the feed and the outputs' buffers."""
        if not self._buffers:
            raise UsageError("no output is bound")
        buffers = {name: buffer for name, buffer in self._buffers.items() if buffer is not None}
        for name in self._scalar_outputs:
            if name in buffers and buffers[name].size == 1:  # Programs often give it the shape [1].
                buffers[name] = buffers[name].reshape(())
        try:
            self._results = compute(self._inputs, buffers)
        except InputError as error:
            raise UsageError(str(error)) from None

    def _output(self, name: str) -> Array:
        if (buffer := self._buffers[name]) is not None:
            return buffer
        if name not in self._results:
            raise UsageError(f"output {name!r} has no value before run_with_iobinding")
        return self._results[name]


def _check_output(name: str, names: Collection[str]) -> None:
    if name not in names:
        raise UsageError(f"there is no output {name!r}; the outputs are {list(names)}")
