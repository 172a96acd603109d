"""Kernels, what they need from the planner, and the tasks that run them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import field
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias

from lanewise._api.memory import Block, Operand, TensorHandle
from lanewise._ir.graph import Program
from lanewise._ir.record import Record
from lanewise._ir.types import Array
from lanewise._ir.value import Value

if TYPE_CHECKING:
    from lanewise._windows.access import AccessWindow
    from lanewise._windows.window import Window


class Needs(Record):
    """The defaults ask for dense, unpadded operands, and for outputs that overlap no input."""

    scratch_bytes: int = 0
    absorbed: Collection[int] = ()
    """Constant inputs that running does not read, because they were packed or became parameters."""
    in_place: Collection[int] = ()
    """Inputs that output 0 may overwrite. The planner offers only one of the same shape and item size."""
    gaps: Mapping[Value, Collection[int]] = field(default_factory=dict)
    """For an operand, the axes whose stride may exceed the next axis's size times its stride.

    A gap on an image's row axis admits crops and padding. One on the pixel axis of a channels-last tensor
    admits a slice of a Concat's channels. The last axis always has stride 1.
    """
    window: Window | None = None
    """The positions at which a stencil or pointwise kernel's body runs."""
    access: Mapping[Value, AccessWindow] = field(default_factory=dict)
    """What each step of `window` touches in an operand: its first axis is y, and all the others make up x.

    The planner pads the tensors that it can, and says so in `Place.padding`. A kernel may write to the
    padding that it touches, even an input's. Where there is too little, it must take an edge path.
    """
    updates: Mapping[int, int] = field(default_factory=dict)
    """Maps an output to an input of which it starts as a copy, such as a cache's `present` to its `past`.

    A session may then lay the two over each other, so that each of the input's elements is already where the
    output has it. The kernel finds equal addresses, and skips the copy. An output that is longer than its
    input needs `gaps` on both, and may write only beyond the input's elements. One of the same shape may
    change them, but must report any fault before it does.
    """


class Weights(Protocol):
    """The model's store of packed constants, and of the blobs that a compiler makes."""

    def packed(self, sources: Sequence[Value], form: str, pack: Callable[..., Array]) -> Operand:
        """`pack(*arrays of sources)` in the backend's memory, made once and shared by every plan.

        `form` must name all else that the result depends on, such as the tile and the instruction set.
        On the host the result is 64-byte aligned; building it in `aligned_empty` saves a copy.
        It is valid until the kernel's `release`.
        """

    def compiled(self, program: Program, compiler: str, compile: Callable[[Program], bytes]) -> bytes:
        """`compile(program)`, made once for equal programs, and saved and pickled with the model.

        The blob stays in host memory. It is found again by the backend's id, by `compiler`, and by the
        program's operators, types, shapes and constants, so it serves on a machine with any CPU.

        Args:
            program: What the blob computes, such as `SubgraphKernel.program`.
            compiler: Names all else that the blob depends on: the compiler's version, its options and the
                kind of device.
            compile: Gives the blob. If it raises `UnsupportedError`, that refusal is saved instead.
        """


class Kernel:
    """One node at concrete or traced shapes. It never changes after `prepare`, so threads share it."""

    name: str

    def configure(self) -> Needs:
        """Say what the kernel needs. Called once, before any tensor has memory."""
        return Needs()

    def prepare(self, weights: Weights) -> None:
        """Do the one-off work, such as packing constants."""

    def run(
        self,
        inputs: Sequence[TensorHandle | None],
        outputs: Sequence[TensorHandle],
        scratch: TensorHandle | None,
    ) -> None:
        """Fill the outputs. Absent and absorbed inputs are None. Unused if the backend links its kernels.

        A node whose outputs are all empty is never run, but an input may be empty.
        """
        raise NotImplementedError

    def compute(self, inputs: Sequence[Array | None]) -> Sequence[Array]:
        """Return the outputs of a node that is `sized_by_data`. The reference backend does so for all."""
        raise NotImplementedError

    def release(self) -> None:
        """Give back what the kernel holds, such as a program that is loaded on the device.

        Called once, from any thread, when the last plan with this kernel has been dropped and no call is
        running it. Where planning failed, `prepare` may not have been called. An exception is only printed.
        """


class Call(NamedTuple):
    """A prepared kernel with its planned operands."""

    kernel: Kernel
    inputs: tuple[Operand | None, ...]
    outputs: tuple[Operand, ...]
    scratch: Operand | None


Task: TypeAlias = Callable[[Sequence[Block]], None]
"""Runs some calls on one run's blocks, from any thread.

It may return before a device has finished, unless the work touches imported or exported memory.
"""
TaskTemplate: TypeAlias = Callable[[Array], Task]
"""Makes the task for one set of shapes from the registers of a tape's replay, quickly and from any thread."""


class BindableTask:
    """A `Task` that can do part of its work once, for a session that runs it on the same blocks again."""

    __slots__ = ()

    def __call__(self, blocks: Sequence[Block], /) -> None:
        raise NotImplementedError

    def bind(self, blocks: Sequence[Block]) -> Callable[[], None]:
        """A function that runs the task on `blocks`, from one thread at a time."""
        raise NotImplementedError
