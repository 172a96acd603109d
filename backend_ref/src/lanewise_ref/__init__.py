"""The reference backend: every operator in plain NumPy. It folds constants, and is the others' oracle."""

from __future__ import annotations

from lanewise.plugin import BackendInfo, Kernel, Node, Op, hookimpl

LANEWISE_API = 1


class _Device:
    description = "NumPy"


@hookimpl
def lanewise_backend() -> BackendInfo:
    return BackendInfo(id="ref", aliases=("CpuRef",), suggested_for=("reference", "numpy"), reference=True)


@hookimpl
def lanewise_open_device() -> _Device:
    return _Device()


@hookimpl
def lanewise_supports(node: Node[Op]) -> bool | str:
    from lanewise_ref._registry import refusal

    return refusal(node) or True


@hookimpl
def lanewise_create_kernel(node: Node[Op]) -> Kernel:
    from lanewise_ref._kernel import NumpyKernel

    return NumpyKernel(node)
