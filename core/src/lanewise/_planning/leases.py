"""Tells a kernel when it is dropped. Plans and templates hold its lease, and a call holds its plan."""

from __future__ import annotations

from weakref import WeakValueDictionary

from lanewise._api.kernel import Kernel


class Lease:
    """Calls a kernel's `release` as it goes. Python reports an exception there, and carries on."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self.weights: object = None  # What the kernel was prepared with, which must outlive its release.

    def __del__(self) -> None:
        self._kernel.release()


# By the kernel's `id`, since a backend may give one kernel to several plans.
_leases: WeakValueDictionary[int, Lease] = WeakValueDictionary()


def lease_on(kernel: Kernel) -> Lease | None:
    """None for a kernel that has nothing to release."""
    if getattr(type(kernel), "release", Kernel.release) is Kernel.release:
        return None
    lease = _leases.get(id(kernel))
    if lease is None:
        lease = _leases[id(kernel)] = Lease(kernel)
    return lease
