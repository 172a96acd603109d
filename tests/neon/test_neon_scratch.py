"""The linker refuses a step that would overrun the scratch that its kernel reserved."""

import numpy as np
import pytest

import lanewise as lw
from lanewise.plugin import Settings, TensorType
from lanewise_neon._device import Device
from lanewise_neon._kernels.views import dense_operand
from lanewise_neon._link import Linker, Step, reserve_scratch


@pytest.mark.parametrize(("keys", "shared_bytes"), [(100, 0), (100, 70), (1, 70)])
def test_a_step_needs_all_of_its_scratch(keys, shared_bytes):
    device = Device(Settings(threads=2))
    linker = Linker(device)
    params = linker.params("attention_params", lengths={"keys": keys}, width=1)
    step = Step("attention_by_blocks", params, 8, cycles=10**9, scratch_offset_bytes=shared_bytes)
    needed = reserve_scratch(device, linker.scratch_bytes(step.kernel, params), shared_bytes)
    assert needed >= shared_bytes + device.threads * 4 * keys

    def link_with(size_bytes):
        return linker.task([(step, dense_operand(TensorType(np.dtype(np.uint8), (size_bytes,)), 0), "")])

    link_with(needed)
    with pytest.raises(lw.BackendError, match="attention_by_blocks needs more scratch memory"):
        link_with(needed - 1)
