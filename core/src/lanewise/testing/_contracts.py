"""Checks of what a backend promises core: its memory managers, its handles and its kernels' needs."""

from __future__ import annotations

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from lanewise._api.host import aligned_empty
from lanewise._api.kernel import Needs
from lanewise._api.memory import Block, MemoryManager, Place, TensorHandle, TensorHandleFactory
from lanewise._ir.graph import Node
from lanewise._ir.op import Op
from lanewise._ir.types import Array, TensorType, dense_strides

_TENSORS = (("float32", (3, 5, 7)), ("uint8", (1,)), ("int16", (2, 33)), ("int64", ()), ("float16", (4, 3)))


def _numbered(dtype: str, shape: tuple[int, ...], start: int) -> Array:
    return (np.arange(start, start + math.prod(shape)) % 251).astype(dtype).reshape(shape)


def _handle(factory: TensorHandleFactory, block: Block, like: Array, offset_bytes: int = 0) -> TensorHandle:
    place = Place(0, offset_bytes, dense_strides(like.shape))
    return factory.create(TensorType(like.dtype, like.shape), block, place)


def _expect(handle: TensorHandle, expected: Array, promise: str) -> None:
    actual = np.empty_like(expected)
    handle.read(actual)
    np.testing.assert_array_equal(actual, expected, err_msg=promise)


def check_manager(manager: MemoryManager) -> None:
    def cycle(size_bytes: int) -> None:
        blocks = [manager.acquire(size_bytes) for _ in range(2)]
        assert blocks[0] is not blocks[1], "a block that is in use must not be handed out again"
        for block in blocks:
            manager.release(block)

    with ThreadPoolExecutor(4) as pool:  # Each running call acquires on its own thread.
        list(pool.map(cycle, [1, 63, 4096, 1 << 20] * 4))


def check_factory(factory: TensorHandleFactory) -> None:
    alignment = factory.alignment_bytes
    assert alignment > 0 and not alignment & (alignment - 1), "alignment_bytes must be a power of two"
    stride = -(-512 // alignment) * alignment
    blocks = [factory.manager.acquire(stride * len(_TENSORS)) for _ in range(2)]
    try:
        _check_round_trips(factory, blocks, stride)
        _check_mapping(factory, blocks[0])
        if factory.sub_tensors:
            _check_sub_tensors(factory)
        if factory.imports:
            _check_import(factory)
    finally:
        for block in blocks:
            factory.manager.release(block)


def _check_round_trips(factory: TensorHandleFactory, blocks: list[Block], stride: int) -> None:
    written: list[tuple[Block, int, Array]] = []
    for block in blocks:
        for index, (dtype, shape) in enumerate(_TENSORS):
            array = _numbered(dtype, shape, len(written) + 1)
            _handle(factory, block, array, index * stride).write(array)
            written.append((block, index * stride, array))
    for block, offset_bytes, array in written:
        promise = "a new handle at the same place must read what was written, whatever was written elsewhere"
        _expect(_handle(factory, block, array, offset_bytes), array, promise)


def _check_mapping(factory: TensorHandleFactory, block: Block) -> None:
    first, second = (_numbered("float32", (4, 6), start) for start in (1, 100))
    handle = _handle(factory, block, first)
    with handle.map("w") as mapped:
        mapped[...] = first
    _expect(handle, first, "what is written through map must reach the tensor")
    with handle.map("r") as mapped:
        np.testing.assert_array_equal(mapped, first, err_msg="map must show the tensor")
    if factory.exports:
        handle.write(second)
        with handle.map("r"):
            np.testing.assert_array_equal(mapped, second, err_msg="an exported array must not be a copy")


def _check_sub_tensors(factory: TensorHandleFactory) -> None:
    width = -(-factory.sub_tensor_alignment_bytes // 4)
    whole, part = _numbered("float32", (3, 3 * width), 1), _numbered("float32", (3, width), 100)
    block = factory.manager.acquire(whole.nbytes)
    try:
        _handle(factory, block, whole).write(whole)
        place = Place(0, 4 * width, dense_strides(whole.shape))
        inner = factory.create(TensorType(part.dtype, part.shape), block, place)
        _expect(inner, whole[:, width:-width], "a sub-tensor must read through its offset and strides")
        inner.write(part)
        whole[:, width:-width] = part
        _expect(_handle(factory, block, whole), whole, "a sub-tensor must write its own elements alone")
    finally:
        factory.manager.release(block)


def _check_import(factory: TensorHandleFactory) -> None:
    array = aligned_empty((32, 32), np.float32, 4096)
    array[...] = expected = _numbered("float32", array.shape, 1)
    block = factory.import_array(array)
    assert block is not None, "a factory that imports must take a page-aligned array"
    _expect(_handle(factory, block, array), expected, "an imported block must show the array")


def check_needs(node: Node[Op], needs: Needs) -> None:
    operands = {*node.present_inputs, *node.outputs}
    assert needs.scratch_bytes >= 0
    for index in needs.absorbed:
        value = node.input(index)
        assert value is None or value.is_constant, f"input {index} is absorbed, but is not a constant"
    assert all(node.input(index) for index in needs.in_place), "in_place names an input that is not there"
    assert operands.issuperset([*needs.gaps, *needs.access]), "gaps and access must name the node's operands"
    if needs.access:
        assert needs.window is not None, "access windows need an execution window"
        for output in node.outputs:
            if output in needs.access and output.type.size_bytes:
                rows, columns = needs.access[output].touched(needs.window)
                height, width = output.sizes[0], math.prod(output.sizes[1:])
                covered = (
                    rows.start <= 0 and rows.stop >= height and columns.start <= 0 and columns.stop >= width
                )
                assert covered, f"the window writes rows {rows} and columns {columns} of {output.type}"
