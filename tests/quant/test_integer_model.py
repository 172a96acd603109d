"""A real int8 model gives the same bytes on every instruction set and architecture."""

import zlib

import numpy as np
import pytest

import lanewise as lw

pytestmark = pytest.mark.emulated


def test_every_tensor_of_a_real_model_has_the_bytes_that_the_reference_gives(corpus, isa):
    graph = lw.load(corpus / "tiny_vww_int8.tflite")
    x = (np.arange(96 * 96 * 3) ** 2 // 97 % 251 - 128).astype(np.int8).reshape(1, 96, 96, 3)
    inner = [
        it.output.name for it in graph.to_network().program.nodes if it.output.name and it.output.rank == 4
    ]
    ours, reference = (
        lw.compile(graph, backends=[backend], outputs=[*inner, graph.outputs[0].name])(x)
        for backend in ("neon", "ref")
    )
    np.testing.assert_equal(ours, reference)
    assert zlib.crc32(b"".join(each.tobytes() for each in ours)) == 560544390, (
        "it differs from the reference on x86"
    )
