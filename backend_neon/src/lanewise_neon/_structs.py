"""C structs whose fields may be traced sizes.

For a template, a struct and all that it points to are packed into an *image*: bytes, with lists of the
pointers among them and of the fields to *patch*. C unpacks a copy for each set of shapes.
"""

from __future__ import annotations

import bisect
from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property
from typing import Any

import numpy as np

from lanewise.plugin import TracedSize
from lanewise_neon._native import ffi, lib

_ALIGNMENT_BYTES = 16
_POINTER_BYTES = ffi.sizeof("void *")

_Patch = tuple[int, int, Any]  # A field's offset, its C `patch_kind`, and the size that it holds.


class Structs:
    """Makes C objects, and keeps them alive."""

    def __init__(self, *, pins: bool = False) -> None:
        """With `pins`, traced sizes go to CFFI as plain numbers, which pins them."""
        self._pins = pins
        self._made: list[Any] = []
        self._patches: dict[int, list[_Patch]] = {}  # By an object's position in `_made`.

    def new(self, c_type: str, value: Any) -> Any:
        """Any C object for a struct to point to, such as `new("size_t[]", [1, 2])`.

        Give it all its fields here and read none back: one that holds a traced size comes as a `void *`.
        """
        kind, patches = ffi.typeof(c_type), list[_Patch]()
        if not self._pins and not isinstance(value, int):
            value = _untraced(kind if kind.kind == "array" else kind.item, value, 0, patches)
            if patches:
                self._patches[len(self._made)] = patches
        self._made.append(made := ffi.new(kind, value))
        return ffi.cast("void *", made) if patches else made

    def size(self, function: Any, params: Any) -> int:
        """What a C `size_function` gives for one of these structs. If that is traced, so is the result."""
        sizes: list[Any] = []

        def argument(size: TracedSize) -> int:
            sizes.append(size)
            return len(sizes) - 1

        image = self.image(params, argument) if self._patches else None
        if image is None or not sizes:
            return int(function(params))
        result: int = sizes[0].tape.call(SizeCall(function, image, self), sizes)
        return result

    def image(self, root: Any, source_of: Callable[[TracedSize], int]) -> Image:
        """`root`, first, and the objects that it leads to. `source_of` numbers what each patch writes."""
        starts = sorted((_address(made), at) for at, made in enumerate(self._made))
        order = [dict(starts)[_address(root)]]
        offsets, contents, pointers = {order[0]: 0}, bytearray(), []
        end = _padded_bytes(self._made[order[0]])
        for at in order:  # It grows as pointers are found.
            made, base = self._made[at], offsets[at]
            contents += bytes(ffi.buffer(made)).ljust(_padded_bytes(made), b"\0")
            for offset in (base + it for it in _pointer_offsets(made)):
                field = slice(offset, offset + _POINTER_BYTES)
                address = int.from_bytes(contents[field], "little")
                start, target = starts[bisect.bisect_left(starts, (address + 1,)) - 1]
                if start <= address < start + len(ffi.buffer(self._made[target])):
                    if target not in offsets:
                        offsets[target], end = end, end + _padded_bytes(self._made[target])
                        order.append(target)
                    contents[field] = (offsets[target] + address - start).to_bytes(_POINTER_BYTES, "little")
                    pointers.append(offset)
        patches = [
            (offsets[at] + offset, source_of(size), kind)
            for at in order
            for offset, kind, size in self._patches.get(at, ())
        ]
        return Image(bytes(contents), pointers, patches)


class Image:
    def __init__(self, contents: bytes, pointers: list[int], patches: list[tuple[int, int, int]]) -> None:
        self.size_bytes = len(contents)
        self.parts = contents, np.array(pointers, np.uint32).tobytes(), np.array(patches, np.uint32).tobytes()

    @cached_property
    def native(self) -> Any:
        """The C `struct_image`."""
        contents, pointers, patches = self._buffers = [
            ffi.from_buffer(f"{item}[]", part)
            for item, part in zip(("char", "uint32_t", "patch"), self.parts, strict=True)
        ]
        return ffi.new("struct_image *", (contents, pointers, patches, *map(len, self._buffers)))


class SizeCall:
    """A `size_function` on an image, as an operation of a tape. Its arguments are what the patches write."""

    def __init__(self, function: Any, image: Image, owner: Structs) -> None:
        self.function, self.image, self._owner = function, image, owner

    def __call__(self, *arguments: int) -> int:
        return int(lib.lw_call_size(self.function, self.image.native, arguments))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SizeCall) and (self.function, self.image.parts) == (
            other.function,
            other.image.parts,
        )

    def __hash__(self) -> int:
        return hash(self.image.parts)


def _untraced(kind: Any, value: Any, offset: int, patches: list[_Patch]) -> Any:
    """CFFI's initialiser `value` for a C type, with 0 for each traced size, which is noted in `patches`."""
    if type(value) is TracedSize:
        patch_kind, limits = _patch_kind(kind)
        if not value.tape.is_free(value) or patch_kind is None or not limits[0] <= value <= limits[1]:
            return int(value)  # CFFI refuses one that does not fit.
        patches.append((offset, patch_kind, value))
        return 0
    if isinstance(value, dict):
        fields = _fields(kind)
        return {
            name: it if type(it) is int else _untraced(fields[name][0], it, offset + fields[name][1], patches)
            for name, it in value.items()
        }
    if not isinstance(value, tuple | list):
        return value
    if kind.kind == "array":
        item, size = kind.item, ffi.sizeof(kind.item)
        return [_untraced(item, it, offset + at * size, patches) for at, it in enumerate(value)]
    assert len(value) <= len(_fields(kind))
    return [
        it if type(it) is int else _untraced(inner, it, offset + at, patches)
        for (inner, at), it in zip(_fields(kind).values(), value, strict=False)
    ]


@cache
def _fields(struct: Any) -> Mapping[str, tuple[Any, int]]:
    return {name: (field.type, field.offset) for name, field in struct.fields}


@cache
def _patch_kind(kind: Any) -> tuple[int | None, tuple[int, int]]:
    """How C writes a field of this type, and the least and the greatest number that it holds."""
    bits = 8 * ffi.sizeof(kind)
    if kind.cname in ("float", "double"):
        return getattr(lib, f"PATCH_FLOAT{bits}"), (-(2**64), 2**64)
    if kind.cname == "_Bool":
        return None, (0, 1)
    least = -(2 ** (bits - 1)) if int(ffi.cast(kind, -1)) < 0 else 0
    # Registers are int64, so a limit outside that range needs no guard.
    return getattr(lib, f"PATCH_INT{bits}"), (least - (least == -(2**63)), least + 2**bits - (bits < 64))


def _address(made: Any) -> int:
    return int(ffi.cast("uintptr_t", made))


def _padded_bytes(made: Any) -> int:
    return -(-len(ffi.buffer(made)) // _ALIGNMENT_BYTES) * _ALIGNMENT_BYTES


def _pointer_offsets(made: Any) -> Iterator[int]:
    item = ffi.typeof(made).item
    if within := _pointers_within(item):
        for start in range(0, len(ffi.buffer(made)), ffi.sizeof(item)):
            yield from (start + offset for offset in within)


@cache
def _pointers_within(kind: Any) -> tuple[int, ...]:
    if kind.kind == "struct":
        return tuple(
            at + offset for inner, at in _fields(kind).values() for offset in _pointers_within(inner)
        )
    if kind.kind == "array":
        size = ffi.sizeof(kind.item)
        return tuple(
            at * size + offset for offset in _pointers_within(kind.item) for at in range(kind.length)
        )
    return (0,) if kind.kind == "pointer" else ()
