"""Where tensors live: places, handles, the factories that make them and the managers behind those."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from lanewise._ir.types import Array, TensorType
from lanewise._windows.region import NO_BORDER, BorderSize

Block: TypeAlias = Any
"""Whatever a memory manager hands out. On the host it is a contiguous ndarray of any shape and type."""

FIXED = -1
"""The slot of a constant, whose block never changes and so stands in its `Operand`."""


class Place(NamedTuple):
    """Where a tensor starts and how it is laid out. It holds no address, so one plan serves every thread."""

    slot: int  # Which of a run's blocks: an input, an output or an arena.
    offset_bytes: int
    strides: tuple[int, ...]  # In elements. Views and sub-tensors are only this.
    padding: BorderSize = NO_BORDER  # The plan's own room around the rows. Any other gap is someone else's.


class MemoryManager(ABC):
    """Hands out blocks, from any thread. Core plans the offsets within them and releases each once."""

    segment_bytes: int | None = None
    """No tensor in an arena crosses a multiple of this, so a larger block may be several allocations.

    It is a multiple of the factories' alignments. The backend must refuse a tensor that is larger.
    """

    @abstractmethod
    def acquire(self, size_bytes: int) -> Block:
        """A block of at least one byte, uninitialised. Raises `BackendError` if there is no room."""

    @abstractmethod
    def release(self, block: Block) -> None:
        """Take back a block that `acquire` gave."""


class Allocator(MemoryManager):
    """Supplies the host memory of a model's arenas, once a user chooses it with `compile(memory=...)`.

    Each block is a buffer, such as an `mmap` or an ndarray, that is writable, contiguous and aligned to 64
    bytes. `segment_bytes` does not apply.
    """

    id: str = ""
    """What `memory=` calls it, where a plugin lists it in `lanewise_memory_managers`."""


class TensorHandle(ABC):
    """A tensor at a place in a block. Reading, writing and mapping wait for the device's pending work."""

    def __init__(self, type: TensorType, block: Block, place: Place) -> None:
        self.type = type
        self.block = block
        self.place = place

    @abstractmethod
    def read(self, out: Array) -> None:
        """Copy the tensor into `out`, which has its shape and dtype."""

    @abstractmethod
    def write(self, array: Array) -> None:
        """Copy `array`, which has the tensor's shape and dtype, into the tensor."""

    def map(self, mode: Literal["r", "w"]) -> AbstractContextManager[Array]:
        """The tensor as an ndarray, without padding. A `mappable` factory's handles avoid this copy."""
        return self._staged(mode)

    @contextmanager
    def _staged(self, mode: Literal["r", "w"]) -> Iterator[Array]:
        array = np.empty(self.type.sizes, self.type.dtype)
        if mode == "r":
            self.read(array)
        yield array
        if mode == "w":
            self.write(array)


class TensorHandleFactory(ABC):
    """One kind of memory. Backends that list the same factory id share tensors without any crossing."""

    id: str  # Starts with the backend's id.
    manager: MemoryManager
    alignment_bytes: int = 64  # Of each whole tensor's offset in an arena.
    mappable: bool = False  # `map` gives the tensor's own memory.
    sub_tensors: bool = False  # A tensor may lie inside another, as the parts of a Concat or a Split do.
    sub_tensor_alignment_bytes: int = 1
    imports: bool = False  # Can work in host memory that it did not allocate.
    exports: bool = False  # What `map` gives is host memory that stays valid while the block does.

    @abstractmethod
    def create(self, type: TensorType, block: Block, place: Place) -> TensorHandle:
        """A handle for the tensor at `place` in `block`. It must not allocate or copy the tensor."""

    def import_array(self, array: Array) -> Block | None:
        """A block over a dense `array`'s memory, or None, as for a misaligned one: then core copies."""
        return None


class Operand(NamedTuple):
    """A tensor in a plan."""

    type: TensorType
    factory: TensorHandleFactory
    place: Place
    block: Block = None  # Where the slot is FIXED.

    def handle(self, blocks: Sequence[Block]) -> TensorHandle:
        """The tensor's handle, given the blocks that a task is run on."""
        slot = self.place.slot
        return self.factory.create(self.type, self.block if slot == FIXED else blocks[slot], self.place)
