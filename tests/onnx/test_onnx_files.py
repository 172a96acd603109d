"""The wire format and tensors against `onnx`; external data; damaged files."""

import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_models import floats, graph, model, node, save

import lanewise as lw
from lanewise.plugin import Limits, ModelFile
from lanewise_onnx._proto import GraphProto, ModelProto
from lanewise_onnx._tensors import Tensor
from lanewise_onnx._wire import Source

X = floats(70, 90)
CODES = {name: code for name, code in TensorProto.DataType.items() if name not in ("UNDEFINED", "STRING")}


def decode(content, is_sparse=False):
    return Tensor(Source(ModelFile(content)).root(), is_sparse).constant(Limits()).array()


def assert_same_bits(actual, expected):
    assert (actual.dtype, actual.shape, actual.tobytes()) == (
        expected.dtype,
        expected.shape,
        expected.tobytes(),
    )


@pytest.mark.parametrize("raw", [True, False], ids=["raw", "typed"])
@pytest.mark.parametrize("name", CODES)
def test_every_type_is_read_as_onnx_reads_it(name, raw):
    dtype = helper.tensor_dtype_to_np_dtype(CODES[name])
    for shape in [(), (0, 3), (5,), (23, 31)]:
        array = np.asarray(
            np.random.default_rng(0).integers(-(2**62), 2**62, shape) >> (0 if dtype.kind in "iu" else 56)
        )
        array = (
            array % 2 if dtype.kind == "b" else np.abs(array) + 1 if name == "FLOAT8E8M0" else array
        ).astype(dtype)
        tensor = (
            numpy_helper.from_array(np.asarray(array))
            if raw
            else helper.make_tensor("t", CODES[name], shape, array.ravel())
        )
        assert_same_bits(decode(tensor.SerializeToString()), numpy_helper.to_array(tensor))


def test_repeated_fields_may_be_packed_or_not():
    packed_dims_and_loose_floats = b"\x0a\x02\x01\x02\x10\x01" + b"".join(
        b"\x25" + x.tobytes() for x in X[0, :2]
    )
    assert_same_bits(decode(packed_dims_and_loose_floats), X[:1, :2])
    assert decode(b"\x08\x02\x10\x07\x38\x05\x38" + b"\xff" * 9 + b"\x01").tolist() == [5, -1]


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_tensors(indices):
    parts = (numpy_helper.from_array(np.array(part)) for part in ([7.0, 8.0], indices))
    content = helper.make_sparse_tensor(*parts, (2, 3)).SerializeToString()
    assert decode(content, is_sparse=True).tolist() == [[0, 7, 0], [0, 0, 8]]


def assert_same_graph(ours, theirs):
    assert list(ours.initializers) == [tensor.name for tensor in theirs.initializer]
    for mine, proto in zip(ours.nodes, theirs.node, strict=True):
        assert mine[:3] == (proto.name, proto.domain, proto.op_type)
        assert (mine.inputs, mine.outputs) == (proto.input, proto.output)
        assert list(mine.attributes) == [attribute.name for attribute in proto.attribute]
        for value, expected in zip(
            mine.attributes.values(), map(helper.get_attribute_value, proto.attribute), strict=True
        ):
            if isinstance(value, GraphProto):
                assert_same_graph(value, expected)
            elif isinstance(value, Tensor):
                assert_same_bits(value.constant(Limits()).array(), numpy_helper.to_array(expected))
            else:
                assert value == {bytes: bytes.decode, list: tuple}.get(type(expected), type(expected))(
                    expected
                )


@pytest.mark.parametrize("name", ["silero_vad.onnx", "ppocr_rec.onnx", "minilm_l6_dynq.onnx"])
def test_real_graphs_are_read_as_onnx_reads_them(corpus, name):
    ours = ModelProto.parse(Source(ModelFile(corpus / name)).root(), Limits())
    assert_same_graph(ours.graph, onnx.load(corpus / name).graph)


def test_loading_imports_neither_onnx_nor_ml_dtypes(corpus):
    script = (
        "import sys, lanewise; lanewise.compile(sys.argv[1]); print({'onnx', 'ml_dtypes'} & set(sys.modules))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script, corpus / "minilm_l6.onnx"], text=True)
        == "set()\n"
    )


def write_with_external_data(path, location, offset=8, **entries):
    """A model that adds `X`, which it expects at `offset` in `location`."""
    proto = model(graph([node("Add", "x w")], {"x": X}, w=X))
    (tensor,) = proto.graph.initializer
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in {"location": location, "offset": offset, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(proto.SerializeToString())
    return path


def write_data(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(bytes(8) + X.tobytes())
    return path


@pytest.mark.parametrize("location", ["data.bin", "./parts/data.bin"])
def test_external_data_is_found_beside_the_model(tmp_path, monkeypatch, location):
    write_data(tmp_path / "model" / location)
    write_with_external_data(tmp_path / "model" / "net.onnx", location)
    monkeypatch.chdir(tmp_path)
    np.testing.assert_array_equal(lw.compile("model/net.onnx")(X), X + X)


def test_the_hubs_cache_of_links_loads(tmp_path):
    write_with_external_data(tmp_path / "blobs" / "1a", "net.onnx_data")
    write_data(tmp_path / "blobs" / "2b")
    snapshot = tmp_path / "snapshots" / "main"
    snapshot.mkdir(parents=True)
    (snapshot / "net.onnx").symlink_to("../../blobs/1a")
    (snapshot / "net.onnx_data").symlink_to("../../blobs/2b")
    np.testing.assert_array_equal(lw.compile(snapshot / "net.onnx")(X), X + X)


@pytest.mark.parametrize("location", ["../private.bin", "{absolute}", "link.bin", "up/private.bin", "nul\0"])
def test_external_data_cannot_leave_the_models_folder(tmp_path, location):
    private = write_data(tmp_path / "private.bin")
    path = write_with_external_data(tmp_path / "model" / "net.onnx", location.format(absolute=private))
    (path.parent / "link.bin").symlink_to(private)
    (path.parent / "up").symlink_to(tmp_path)
    with pytest.raises(lw.ModelError, match="outside the model's folder"):
        lw.load(path)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"location": "lost.bin"}, "cannot open .*lost.bin"),
        ({"location": ""}, "not a regular file"),
        ({"offset": 9}, "truncated"),
        ({"offset": -8}, "truncated"),
        ({"offset": "eight"}, "bad offset"),
        ({"length": 12}, "has 12 bytes"),
    ],
)
def test_bad_external_data_is_a_model_error(tmp_path, entries, message):
    write_data(tmp_path / "data.bin")
    with pytest.raises(lw.ModelError, match=message):
        lw.load(write_with_external_data(tmp_path / "net.onnx", **{"location": "data.bin", **entries}))


def test_bytes_have_no_folder_for_external_data(tmp_path):
    with pytest.raises(lw.ModelError, match="load it by its path"):
        lw.load(write_with_external_data(tmp_path / "net.onnx", "data.bin").read_bytes())


@pytest.mark.parametrize("dims", [[70, 91], [-70, -90], [2**25, 2**25], [2**62, 2**62]])
def test_a_shape_that_its_data_does_not_fill_is_refused(dims):
    proto = model(graph([node("Relu", "w")], w=X))
    proto.graph.initializer[0].dims[:] = dims
    with pytest.raises(lw.ModelError, match="tensor 'w'"):
        lw.load(proto.SerializeToString())


def test_every_truncation_is_refused(tmp_path):
    content, path = save(graph([node("Add", "x w")], {"x": X[0, :3]}, w=X[0, :3])), tmp_path / "net.onnx"
    # What follows the first opset's entry is not needed.
    for length in range(content.index(b"com.microsoft") - 4):
        path.write_bytes(content[:length])
        with pytest.raises(lw.ModelError):
            lw.load(path)


def test_overwriting_the_file_gives_an_error_or_the_old_answer(tmp_path):
    path = tmp_path / "net.onnx"
    path.write_bytes(save(graph([node("MatMul", "x w")], {"x": X.T}, w=X)))
    loaded, compiled = lw.load(path), lw.compile(path)
    before = compiled(X.T)
    path.write_bytes(b"")
    np.testing.assert_array_equal(compiled(X.T), before)
    with pytest.raises(lw.ModelError, match="has changed"):
        lw.compile(loaded)(X.T)
