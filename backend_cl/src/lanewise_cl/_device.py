"""The device as one model sees it."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from functools import cache

import pyopencl as cl

from lanewise import InputError
from lanewise.plugin import Settings
from lanewise_cl._driver import FORKED, describe, driver_errors, is_inherited, queue_of, usable_devices
from lanewise_cl._memory import BufferFactory
from lanewise_cl._programs import Programs

_NO_DEVICE = (
    "no OpenCL device was found; install your GPU's OpenCL driver. For Mali and Adreno on Debian or Ubuntu, "
    "that is the package mesa-opencl-icd, with RUSTICL_ENABLE=panfrost or RUSTICL_ENABLE=freedreno in the "
    "environment. The package pocl-opencl-icd runs OpenCL on the CPU"
)
_programs, _factory = cache(Programs), cache(BufferFactory)  # Models share them.


@dataclass(frozen=True)
class Hardware:
    """What the choice of kernels and of memory depends on."""

    compute_units: int
    max_work_items: int  # In one work-group.
    local_bytes: int  # Zero where local memory is only ordinary memory, as on Mali and on CPUs.
    shares_memory: bool  # With the host.
    largest_bytes: int  # Of one allocation.
    has_fp16: bool  # Arithmetic in half precision. Every device can load and store it.

    @classmethod
    def of(cls, device: cl.Device) -> Hardware:
        has_local = device.local_mem_type == cl.device_local_mem_type.LOCAL
        return cls(
            compute_units=device.max_compute_units,
            max_work_items=min(device.max_work_group_size, device.max_work_item_sizes[0]),
            local_bytes=device.local_mem_size if has_local else 0,
            shares_memory=bool(device.host_unified_memory),
            largest_bytes=device.max_mem_alloc_size,
            has_fp16="cl_khr_fp16" in device.extensions.split(),
        )


@dataclass(frozen=True)
class Device:
    description: str
    hardware: Hardware
    queue: cl.CommandQueue
    programs: Programs
    factory: BufferFactory
    fp16: bool  # Weights and the tensors between layers are stored as float16.
    tune: bool

    @property
    def multiplies_in_fp16(self) -> bool:
        return self.fp16 and self.hardware.has_fp16

    @property
    def details(self) -> dict[str, object]:
        device = self.queue.device
        versions = {"version": device.version, "driver": device.driver_version}
        return {**versions, **asdict(self.hardware), "extensions": device.extensions.split()}

    def wait(self) -> None:
        """Return once all that was launched has finished."""
        with driver_errors("finish its work"):
            self.queue.finish()


def open_device(settings: Settings) -> Device | str:
    wanted, tune = settings.options.get("device"), settings.options.get("tune", False)
    if not isinstance(tune, bool):
        raise InputError(f"cl's option 'tune' is True or False, not {tune!r}")
    if is_inherited():
        return FORKED
    devices = usable_devices()
    if not devices:
        return _NO_DEVICE
    device = _choose(devices, wanted)
    hardware, queue = Hardware.of(device), queue_of(device)
    return Device(
        describe(device),
        hardware,
        queue,
        _programs(queue),
        _factory(
            queue,
            shares_memory=hardware.shares_memory,
            largest_bytes=hardware.largest_bytes,
            threads=settings.threads,
        ),
        fp16=settings.precision == "float16",
        tune=tune,
    )


def _choose(devices: list[cl.Device], wanted: object) -> cl.Device:
    for index, device in enumerate(devices):
        named = isinstance(wanted, str) and wanted.casefold() in describe(device).casefold()
        if wanted is None or named or (type(wanted) is int and wanted == index):
            return device
    listing = "; ".join(f"{index}: {describe(device)}" for index, device in enumerate(devices))
    raise InputError(f"no OpenCL device is {wanted!r}. Give a number or part of a name from these: {listing}")
