"""Saved and pickled models."""

import os
import pickle
import random
import struct
from pathlib import Path

import numpy as np
import pytest
from core_fakes import Factory, FakeBackend
from core_graphs import graph_of, randoms
from test_core_stages import doubling_loop

import lanewise as lw
from lanewise import _discovery, ops

X = randoms(2, 3, 6, 6)


def small_network():
    def layers(x):
        y = ops.relu(ops.conv(x, randoms(8, 3, 3, 3), randoms(8)))
        y = ops.dequantize(ops.quantize(y, scale=0.1, zero_point=3, dtype="uint8"))
        return ops.reshape(y, ops.concat([ops.shape(x)[:1], np.array([-1])], axis=0)) @ randoms(128, 40)

    graph = graph_of(layers, x=("batch", 3, 6, 6))
    graph.metadata["author\n"] = "é"
    return graph


@pytest.fixture
def saved(tmp_path):
    model = lw.compile(small_network(), threads=1)
    model.save(tmp_path / "net.lw")
    return tmp_path / "net.lw", model(X)


def test_a_saved_model_opens_whole_without_any_importer(saved, monkeypatch):
    path, expected = saved
    monkeypatch.setattr(_discovery, "formats", lambda: iter(()))
    for source in path, path.read_bytes(), lw.load(path):
        model = lw.compile(source)
        np.testing.assert_array_equal(model(X), expected)
        assert (model.inputs, model.outputs) == (small_network().inputs, small_network().outputs)
        assert model.metadata == {"author\n": "é"}


@pytest.mark.parametrize("factories", [None, [Factory("npu")]], ids=["host", "device"])
def test_weights_are_packed_again_only_for_another_build(install, tmp_path, monkeypatch, factories):
    npu = install(FakeBackend("npu", factories=factories))
    model = lw.compile(small_network(), backends=["npu"])
    model.save(tmp_path / "net.lw")
    assert npu.packs == 1
    np.testing.assert_array_equal(lw.compile(tmp_path / "net.lw")(X), model(X))
    assert npu.packs == 1
    monkeypatch.setattr("lanewise._saved.fingerprint._build", lambda member: 7)
    np.testing.assert_array_equal(lw.compile(tmp_path / "net.lw")(X), model(X))
    assert npu.packs == 2


def test_a_saved_model_works_on_another_instruction_set_or_backend(saved, monkeypatch):
    path, expected = saved
    monkeypatch.setenv("LANEWISE_ISA", "scalar")
    for backends in None, ["ref"]:
        np.testing.assert_allclose(lw.compile(path, backends=backends)(X), expected, atol=0.5)


def test_a_model_pickles_with_its_subgraphs_and_options():
    model = pickle.loads(pickle.dumps(lw.compile(doubling_loop(), backends=["ref"])))
    assert model(9, True, [5], 4)[0].tolist() == [5] * 4
    assert {node.backend for node in model.explain().nodes} == {"ref"}


def test_a_truncated_or_damaged_file_never_gives_a_wrong_answer(saved):
    path, expected = saved
    data, choice = path.read_bytes(), random.Random(0)
    for length in 1, 20, 100, len(data) // 2, len(data) - 1:
        with pytest.raises(lw.ModelError, match="truncated"):
            lw.compile(data[:length])
    refused = 0
    mutations = int(os.environ.get("LANEWISE_MUTATIONS", 200))
    for position in [*range(40), *(choice.randrange(len(data)) for _ in range(mutations))]:
        damaged = bytearray(data)
        damaged[position] ^= choice.randrange(1, 256)
        try:
            np.testing.assert_array_equal(lw.compile(damaged)(X), expected)
        except lw.ModelError:
            refused += 1
    assert refused > 40 + mutations / 4  # The others hit padding, or plain weights that were not needed.


def test_a_newer_format_is_refused(saved):
    data = bytearray(saved[0].read_bytes())
    struct.pack_into("<I", data, 12, 2)
    with pytest.raises(lw.ModelError, match="newer format 2"):
        lw.compile(data)


def test_a_failed_save_leaves_the_old_file_and_nothing_else(saved, monkeypatch):
    path, _ = saved
    before = path.read_bytes()

    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(lw.Error, match="No space left"):
        lw.compile(graph_of(ops.relu, x=(1,))).save(path)
    assert list(path.parent.iterdir()) == [path] and path.read_bytes() == before


def test_a_model_may_be_saved_over_the_file_that_it_came_from(saved):
    path, expected = saved
    model = lw.compile(path)
    model.save(path)
    for each in model, lw.compile(path):
        np.testing.assert_array_equal(each(X), expected)


def test_a_file_of_the_first_format_opens_whole():
    """The file is never written again: users have ones like it."""
    model = lw.compile(Path(__file__).with_name("format_1.lw"))
    image = np.full((5, 7), 8, np.uint8)
    stored, chosen = model(image, True)
    assert (stored[0, :, 0, 0].tolist(), chosen.tolist()) == ([11, 9], [[22], [22]])
    assert model(image, False)[1].tolist() == [[-2], [-2]]
    assert (model.inputs[0].shape, model.metadata) == (("height", "width"), {"note": "é"})
    assert model.outputs[0].quantization.zero_point == 3
