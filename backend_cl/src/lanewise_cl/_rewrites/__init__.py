"""The backend's own rewrites of its part of a graph, in order."""

from __future__ import annotations

from lanewise.plugin import Pass, Program, fuse_epilogues
from lanewise_cl._device import Device
from lanewise_cl._fp16 import store_as_fp16
from lanewise_cl._kernels.base import KERNELS
from lanewise_cl._rewrites.attention import prepare_attention
from lanewise_cl._rewrites.supplies import fold_into_readers


def _fuse_epilogues(program: Program, device: Device) -> Program:
    return fuse_epilogues(program, lambda node: KERNELS.refusal(node, device) is None)


PASSES: list[Pass[Device]] = [
    Pass("attention", prepare_attention),
    Pass("epilogues", _fuse_epilogues),
    Pass("supplies", fold_into_readers),  # After the epilogues, which cost less than prologues.
    Pass("fp16", lambda program, device: store_as_fp16(program) if device.fp16 else program),
]
