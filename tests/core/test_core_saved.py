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
from lanewise._saved import container
from lanewise.plugin import ModelFile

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
    monkeypatch.setattr("lanewise._saved.fingerprint._times", lambda paths: 7)  # Installed again.
    np.testing.assert_array_equal(lw.compile(tmp_path / "net.lw")(X), model(X))
    assert npu.packs == 1
    monkeypatch.setattr("lanewise._saved.fingerprint._contents", lambda paths: 7)
    np.testing.assert_array_equal(lw.compile(tmp_path / "net.lw")(X), model(X))
    assert npu.packs == 2


def saved_forms(path):
    packed = container.read_index(ModelFile(path))["packed"]
    return packed and [name.partition("/")[0] for _, name, *_ in packed["forms"]]


def test_a_file_may_have_no_packed_weights(saved, tmp_path):
    path, expected = saved
    lw.compile(path).save(tmp_path / "plain.lw", packed=False)
    assert saved_forms(path) and not saved_forms(tmp_path / "plain.lw")
    np.testing.assert_array_equal(lw.compile(tmp_path / "plain.lw")(X), expected)


def test_only_the_latest_form_of_each_weight_is_saved(tmp_path):
    weights = randoms(32, 32, 3, 3)
    graph = graph_of(lambda x: ops.conv(x, weights, pads=1), x=(1, 32, "height", "width"))
    forms = {}
    for sides in (1, 64), (64, 1):
        model = lw.compile(graph, backends=["neon"], threads=1)
        for side in sides:
            model(randoms(1, 32, side, side))
        model.save(tmp_path / "net.lw")
        (forms[side],) = saved_forms(tmp_path / "net.lw")
    assert forms[64] == "winograd 4" != forms[1]


def test_forms_that_would_swell_the_file_are_made_again(tmp_path):
    wide, narrow = randoms(128, 128, 3, 3), randoms(128, 128, 1, 1)
    graph = graph_of(lambda x: ops.conv(ops.conv(x, narrow), wide), x=(1, 128, 34, 34))
    model, x = lw.compile(graph, backends=["neon"], threads=1), randoms(1, 128, 34, 34)
    model.save(path := tmp_path / "net.lw")
    assert len(saved_forms(path)) == 1 and path.stat().st_size < 2.5 * (wide.nbytes + narrow.nbytes)
    np.testing.assert_array_equal(lw.compile(path)(x), model(x))


def test_swapped_pages_of_packed_weights_are_noticed(saved):
    *_, (start, size_bytes, _) = max(
        container.read_index(ModelFile(saved[0]))["packed"]["forms"], key=lambda it: it[-1][1]
    )
    data = np.fromfile(saved[0], np.uint8)
    assert size_bytes > 8192
    data[start : start + 8192] = np.roll(data[start : start + 8192], 4096)
    with pytest.raises(lw.ModelError, match="fails its checksum"):
        lw.compile(data.tobytes())(X)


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
