"""Device memory: buffers, the tensors in them, and the ways in and out."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

import numpy as np
import pyopencl as cl

from lanewise import BackendError
from lanewise.plugin import (
    Array,
    MemoryManager,
    Place,
    TensorHandle,
    TensorHandleFactory,
    TensorType,
)
from lanewise_cl._driver import driver_errors
from lanewise_cl._transfers import Transfers, mapped

_serials = itertools.count()


class Buffer:
    """A block of device memory: one segment, or several for an arena that passes the largest allocation."""

    __slots__ = ("is_imported", "segments", "serial")

    def __init__(self, segments: Sequence[cl.Buffer], *, is_imported: bool = False) -> None:
        self.segments = segments
        self.is_imported = is_imported  # It lies over an array of the host's.
        self.serial = next(_serials)  # Lets a task remember a buffer without keeping it alive.

    def segment(self, index: int) -> cl.Buffer:
        """An empty tensor may lie outside the block. Nothing reads it, so any segment will do."""
        return self.segments[index % len(self.segments)]

    def hand_back(self, queue: cl.CommandQueue) -> None:
        """Bring an imported array up to date with what kernels wrote: a driver may have worked on a copy."""
        if self.is_imported:
            (memory,) = self.segments
            with mapped(queue, memory, cl.map_flags.READ, 0, memory.size):
                pass


class BufferManager(MemoryManager):
    segment_bytes: int

    def __init__(self, context: cl.Context, segment_bytes: int, *, shares_memory: bool) -> None:
        self._context, self.segment_bytes = context, segment_bytes
        # The host can map what the driver allocates. With USE_HOST_PTR, Mali may copy at each map instead.
        self.flags = cl.mem_flags.READ_WRITE | (cl.mem_flags.ALLOC_HOST_PTR if shares_memory else 0)

    def acquire(self, size_bytes: int) -> Buffer:
        total_bytes = self._context.devices[0].global_mem_size
        if size_bytes > total_bytes:  # Drivers allocate late, and some then end the process.
            raise BackendError(f"OpenCL could not allocate {size_bytes:,} bytes: it has {total_bytes:,}")
        starts = range(0, size_bytes, self.segment_bytes)
        with driver_errors(f"allocate {size_bytes:,} bytes"):
            sizes = (min(self.segment_bytes, size_bytes - start) for start in starts)
            return Buffer([cl.Buffer(self._context, self.flags, size) for size in sizes])

    def release(self, block: Buffer) -> None:
        """The buffer is freed with its last reference."""

    def locate(self, offset_bytes: int) -> tuple[int, int]:
        """A segment's index, and the offset within it. A template serves only shapes that keep the index."""
        index = int(offset_bytes // self.segment_bytes)
        return index, offset_bytes - index * self.segment_bytes

    def check_fits(self, size_bytes: int, what: object) -> None:
        if size_bytes > self.segment_bytes:
            raise BackendError(
                f"{what} needs {size_bytes:,} bytes in one piece, "
                f"and the OpenCL device allocates at most {self.segment_bytes:,}"
            )


class BufferHandle(TensorHandle):
    """A tensor in memory of the device's own."""

    block: Buffer

    def __init__(self, type: TensorType, block: Buffer, place: Place, factory: BufferFactory) -> None:
        super().__init__(type, block, place)
        factory.manager.check_fits(type.size_bytes, type)
        index, self._offset_bytes = factory.manager.locate(place.offset_bytes)
        self._factory, self._memory = factory, block.segment(index)

    def read(self, out: Array) -> None:
        if self._is_dense() and out.flags.c_contiguous:
            self._download(out)
        else:
            np.copyto(out, self._within(self._download_span()))

    def write(self, array: Array) -> None:
        if self._is_dense():
            self._upload(np.ascontiguousarray(array))
        else:
            span = self._download_span()  # The gaps may hold other tensors.
            np.copyto(self._within(span), array)
            self._upload(span)

    def _download(self, out: Array) -> None:
        self._factory.transfers.download(self._memory, self._offset_bytes, out)

    def _upload(self, array: Array) -> None:
        self._factory.transfers.upload(self._memory, self._offset_bytes, array)

    def _download_span(self) -> Array:
        span = np.empty(self._span(), self.type.dtype)
        self._download(span)
        return span

    def _span(self) -> int:
        """The elements from the first to the last, gaps included."""
        sizes = self.type.sizes
        axes = zip(sizes, self.place.strides, strict=True)
        return 0 if 0 in sizes else 1 + sum((size - 1) * stride for size, stride in axes)

    def _is_dense(self) -> bool:
        return self._span() * self.type.dtype.itemsize == self.type.size_bytes

    def _within(self, span: Array) -> Array:
        dtype, sizes = self.type.dtype, self.type.sizes
        if 0 in sizes:
            return np.empty(sizes, dtype)
        strides = [stride * dtype.itemsize for stride in self.place.strides]
        return np.ndarray(sizes, dtype, span, 0, strides)


class SharedHandle(BufferHandle):
    """A tensor in memory that the device shares with the host."""

    def read(self, out: Array) -> None:
        with self.map("r") as array:
            np.copyto(out, array)

    def write(self, array: Array) -> None:
        with self.map("w") as out:
            np.copyto(out, array)

    @contextmanager
    def map(self, mode: Literal["r", "w"]) -> Iterator[Array]:
        """Maps only the tensor's own range, as a driver cleans or copies all that is mapped."""
        if not self.type.size_bytes:
            yield np.empty(self.type.sizes, self.type.dtype)
            return
        writing = cl.map_flags.WRITE_INVALIDATE_REGION if self._is_dense() else cl.map_flags.WRITE
        flags, span_bytes = (
            cl.map_flags.READ if mode == "r" else writing,
            self._span() * self.type.dtype.itemsize,
        )
        with mapped(self._factory.queue, self._memory, flags, self._offset_bytes, span_bytes) as span:
            yield self._within(span)


class BufferFactory(TensorHandleFactory):
    id = "cl.buffer"
    manager: BufferManager
    sub_tensors = True
    sub_tensor_alignment_bytes = 16  # Kernels read dense operands sixteen bytes at a time.

    def __init__(
        self, queue: cl.CommandQueue, *, shares_memory: bool, largest_bytes: int, threads: int
    ) -> None:
        self.queue, self.transfers = queue, Transfers(queue, threads)
        self.alignment_bytes = max(queue.device.mem_base_addr_align // 8, 128)
        segment_bytes = largest_bytes - largest_bytes % self.alignment_bytes
        self.manager = BufferManager(queue.context, segment_bytes, shares_memory=shares_memory)
        self.mappable = self.imports = shares_memory  # It exports nothing, as a mapping ends before a launch.

    def create(self, type: TensorType, block: Buffer, place: Place) -> BufferHandle:
        return (SharedHandle if self.mappable else BufferHandle)(type, block, place, self)

    def import_array(self, array: Array) -> Buffer | None:
        if not (self.imports and array.size) or array.ctypes.data % self.alignment_bytes:
            return None
        access = cl.mem_flags.READ_WRITE if array.flags.writeable else cl.mem_flags.READ_ONLY
        with driver_errors("import an array"):
            host = array.reshape(-1).view(np.uint8)
            memory = cl.Buffer(self.queue.context, access | cl.mem_flags.USE_HOST_PTR, hostbuf=host)
        return Buffer([memory], is_imported=True)
