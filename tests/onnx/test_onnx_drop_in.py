"""What packages ask of `onnxruntime` besides a plain run. Tests that take `ort` also run on the peer."""

import gc
import json
import pickle
import queue
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_array_equal

import lanewise as lw
import lanewise_onnx
from lanewise_onnx.transformers.io_binding_helper import TypeHelper

X = np.float32([[1, -2, 3]])


def parsed(text):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 18]> {text}').SerializeToString()


PAIR = parsed("test (float[n, 3] x) => (float[n, 3] y, float[n, 3] z) { y = Relu(x) z = Neg(x) }")
SCALED = parsed("test (int64[2] x, int64 rate) => (int64[2] y) { y = Mul(x, rate) }")


@pytest.fixture(params=[lanewise_onnx, onnxruntime], ids=lambda module: module.__name__)
def ort(request):
    return request.param


@pytest.mark.parametrize("rate", [[8], np.int64([8]), np.array(8)], ids=repr)
def test_a_scalar_may_be_fed_as_one_element(ort, rate):
    session, x = ort.InferenceSession(SCALED), np.int64([1, 2])
    assert_array_equal(session.run(None, {"x": x, "rate": rate}), [[8, 16]])
    value = ort.OrtValue.ortvalue_from_numpy(np.asarray(rate))
    assert_array_equal(ort.InferenceSession(SCALED).run(None, {"x": x, "rate": value}), [[8, 16]])


def test_a_scalar_is_never_the_first_of_several_elements():
    with pytest.raises(lw.InputError, match="'rate' must have shape"):
        lanewise_onnx.InferenceSession(SCALED).run(None, {"x": np.int64([1, 2]), "rate": [8, 9]})


def test_an_entry_of_none_is_left_out(ort):
    assert_array_equal(ort.InferenceSession(PAIR).run(["z"], {"x": X, "speaker": None}), [-X])


@pytest.mark.parametrize(
    ("name", "ours", "model", "feed"),
    [
        ("NoSuchFile", lw.ModelError, "no such model.onnx", {}),
        ("InvalidProtobuf", lw.ModelError, PAIR[:-9], {}),
        ("InvalidGraph", lw.UnsupportedError, parsed("test (float x) => (float y) { y = Odd(x) }"), {}),
        ("Fail", lw.ModelError, parsed("test (float[2] a, float[3] b) => (float y) { y = Add(a, b) }"), {}),
        ("InvalidArgument", lw.InputError, PAIR, {"x": X.T}),
        ("InvalidArgument", lw.InputError, PAIR, {"x": X, "other": X}),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_errors_are_caught_as_onnx_runtimes_and_as_ours(ort, name, ours, model, feed):
    errors = ort.capi.onnxruntime_pybind11_state
    with pytest.raises(getattr(errors, name)) as caught:
        ort.InferenceSession(model).run(None, feed)
    assert isinstance(caught.value, errors.NoSuchFile) == (name == "NoSuchFile")
    assert ort is onnxruntime or isinstance(pickle.loads(pickle.dumps(caught.value)), ours)


def test_every_exception_has_its_name():
    theirs = vars(onnxruntime.capi._pybind_state)
    names = [name for name, it in theirs.items() if isinstance(it, type) and issubclass(it, Exception)]
    assert all(issubclass(getattr(lanewise_onnx.capi._pybind_state, name), lw.Error) for name in names)


def test_a_value_shares_its_memory(ort):
    array = X.copy()
    value = ort.OrtValue.ortvalue_from_numpy(array)
    facts = value.shape(), value.data_type(), value.element_type(), value.device_name(), value.data_ptr()
    assert facts == ([1, 3], "tensor(float)", 1, "cpu", array.ctypes.data)
    value.update_inplace(2 * X)
    assert_array_equal(array, 2 * X)
    for tensor in array, array.__dlpack__():
        assert np.shares_memory(ort.OrtValue.from_dlpack(tensor).numpy(), array)
    (result,) = ort.InferenceSession(PAIR).run_with_ort_values(["z"], {"x": value})
    assert_array_equal(result.numpy(), -2 * X)
    assert ort.OrtValue.ortvalue_from_shape_and_type([2, 5], np.int16).tensor_size_in_bytes() == 20
    for mistake in lambda: value.update_inplace(X[:, :2]), lambda: value.ortvalue_from_numpy(X, "cuda", 0):
        with pytest.raises(RuntimeError):
            mistake()


def test_a_binding_reads_and_writes_the_callers_memory(ort):
    session, x, z = ort.InferenceSession(PAIR), X.copy(), np.zeros_like(X)
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
    binding.bind_output("z", "cpu", 0, onnx.TensorProto.FLOAT, z.shape, z.ctypes.data)
    binding.bind_output("y")
    for factor in 1, -2:
        x[...] = factor * X
        session.run_with_iobinding(binding)
        assert_array_equal(z, -x)
        assert_array_equal(binding.copy_outputs_to_cpu(), [-x, np.maximum(x, 0)])

    binding.bind_ortvalue_input("x", binding.get_outputs()[1])
    binding.clear_binding_outputs()
    binding.bind_ortvalue_output("z", ort.OrtValue.ortvalue_from_numpy(z))
    session.run_with_iobinding(binding)
    assert_array_equal(z, [[0, -4, 0]])


def test_a_value_of_a_transposed_array_stays_bound(ort):
    session, value = ort.InferenceSession(PAIR), ort.OrtValue.ortvalue_from_numpy(np.zeros((3, 2), "f").T)
    binding = session.io_binding()
    binding.bind_cpu_input("x", np.ones((2, 3), np.float32))
    binding.bind_ortvalue_output("z", value)
    address = value.data_ptr()
    session.run_with_iobinding(binding)
    assert_array_equal(value.numpy(), np.full((2, 3), -1))
    assert binding.get_outputs()[0].data_ptr() == address


def test_a_scalar_may_be_written_into_one_element(ort):
    session = ort.InferenceSession(
        parsed("test (float[1, 3] x) => (float y) { y = ReduceSum<keepdims = 0>(x) }")
    )
    binding, y = session.io_binding(), np.zeros(1, np.float32)
    binding.bind_cpu_input("x", X)
    binding.bind_output("y", "cpu", 0, y.dtype, y.shape, y.ctypes.data)
    session.run_with_iobinding(binding)
    assert y[0] == 2


def test_mistakes_with_a_binding_are_runtime_errors(ort):
    session = ort.InferenceSession(PAIR)
    binding = ort.IOBinding(session)
    binding.bind_cpu_input("x", X)
    with pytest.raises(RuntimeError, match="output"):
        session.run_with_iobinding(binding)
    binding.bind_ortvalue_output("y", ort.OrtValue.ortvalue_from_shape_and_type([1, 2], np.float32))
    with pytest.raises(RuntimeError, match="y"):
        session.run_with_iobinding(binding)
    options = ort.RunOptions()
    options.terminate = True
    binding.bind_output("y")
    with pytest.raises(RuntimeError, match="terminate"):
        session.run_with_iobinding(binding, options)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("w",), "no output 'w'"),
        (("y", "cuda"), "not 'cuda'"),
        (("y", "cpu", 0, np.float32, [1, 3], 0), "not the address"),
        (("y", "cpu", 0, np.float32, [-1, 3], 64), "cannot have the shape"),
        (("y", "cpu", 0, object, [1, 3], 64), "not a type"),
        (("y", "cpu", 0, None, None, 64), "needs an element_type"),
    ],
)
def test_a_bad_buffer_is_refused_when_it_is_bound(arguments, message):
    with pytest.raises(lw.InputError, match=message):
        lanewise_onnx.InferenceSession(PAIR).io_binding().bind_output(*arguments)


def test_run_async_reports_outputs_and_errors(ort):
    options, reports = ort.SessionOptions(), queue.Queue()
    options.intra_op_num_threads = 2
    session = ort.InferenceSession(PAIR, options)
    session.run_async(["z"], {"x": X}, lambda *report: reports.put(report), "first")
    np.testing.assert_equal(reports.get(timeout=60), ([-X], "first", ""))
    session.run_async(["z"], {"x": X.T.copy()}, lambda *report: reports.put(report), "second")
    outputs, data, error = reports.get(timeout=60)
    assert (outputs, data) == ([], "second") and "x" in error


def profiled(ort, folder, model=PAIR):
    options = ort.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, str(folder / "profile")
    return ort.InferenceSession(model, options)


def test_a_profile_has_each_run_and_its_kernels(ort, tmp_path):
    session = profiled(ort, tmp_path)
    for _ in range(3):
        session.run(None, {"x": X})
    events = json.loads(Path(session.end_profiling()).read_text())
    assert [it["name"] for it in events].count("model_run") == 3
    kernels = [it["args"]["op_name"] for it in events if it["cat"] == "Node"]
    assert sorted(kernels) == ["Neg"] * 3 + ["Relu"] * 3
    assert session.end_profiling() == ort.InferenceSession(PAIR).end_profiling() == ""


def test_profiling_changes_neither_bound_outputs_nor_seeded_numbers(tmp_path):
    model = parsed("""test (int64[1] at) => (int64[1] next, float[2] noise) <int64[3] table = {1, 2, 7}> {
        next = Gather(table, at) noise = RandomNormal<shape = [2], seed = 3.0>() }""")
    results = []
    for session in lanewise_onnx.InferenceSession(model), profiled(lanewise_onnx, tmp_path, model):
        binding, at = session.io_binding(), lanewise_onnx.OrtValue(np.int64([0]))
        binding.bind_ortvalue_input("at", at)
        binding.bind_ortvalue_output("next", at)  # So a fourth run would be out of range.
        binding.bind_output("noise")
        for _ in range(3):
            session.run_with_iobinding(binding)
        results.append(binding.copy_outputs_to_cpu())
    np.testing.assert_equal(results[1], [[7], results[0][1]])
    assert Path(session.end_profiling()).read_text().count('"op_name": "Gather"') == 3


def test_a_profile_is_written_when_its_session_ends(ort, tmp_path):
    profiled(ort, tmp_path).run(None, {"x": X})
    gc.collect()
    (path,) = tmp_path.glob("profile_*.json")
    assert "model_run" in path.read_text()


def with_external_data(folder, location="weights.bin"):
    model = onnx.load_from_string(parsed("test (float[1, 3] x) => (float[1, 3] y) { y = Add(x, w) }"))
    weights = model.graph.initializer.add(name="w", dims=[1, 3], data_type=1, data_location=1)
    weights.external_data.add(key="location", value=location)
    (folder / location).write_bytes(X.tobytes())
    return model.SerializeToString()


def reading_from(ort, folder):
    options = ort.SessionOptions()
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(folder))
    return options


def test_bytes_find_their_external_data_in_the_folder_given(ort, tmp_path):
    session = ort.InferenceSession(with_external_data(tmp_path), reading_from(ort, tmp_path))
    assert_array_equal(session.run(None, {"x": X}), [2 * X])


def test_external_data_stays_within_the_folder_given(tmp_path):
    (folder := tmp_path / "inner").mkdir()
    content = with_external_data(folder, "../weights.bin")
    with pytest.raises(lw.ModelError, match="outside the model's folder"):
        lanewise_onnx.InferenceSession(content, reading_from(lanewise_onnx, folder))


def test_weights_in_the_options_are_refused_rather_than_ignored():
    with pytest.raises(lw.UnsupportedError, match="weights"):
        lanewise_onnx.SessionOptions().add_initializer("w", lanewise_onnx.OrtValue.ortvalue_from_numpy(X))


def test_private_attributes_and_overridden_sizes(ort, tmp_path):
    (path := tmp_path / "pair.onnx").write_bytes(PAIR)
    options = ort.SessionOptions()
    options.add_free_dimension_override_by_name("n", 4)
    session = ort.InferenceSession(path, options)
    assert (session._model_path, session._model_bytes) == (str(path), None)
    assert isinstance(session._sess_options, ort.SessionOptions)
    assert session._providers == list(session._provider_options) == ["CPUExecutionProvider"]
    assert [it.shape for it in (*session._inputs_meta, *session._outputs_meta)] == [[4, 3]] * 3
    assert ort.InferenceSession(PAIR)._model_bytes == PAIR


def test_onnx_runtimes_own_options_are_accepted():
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = lanewise_onnx.InferenceSession(PAIR, options)
    assert session.get_session_options().intra_op_num_threads == 1
    assert_array_equal(session.run(["z"], {"x": X}, onnxruntime.RunOptions()), [-X])
    with pytest.raises(lw.InputError, match="sess_options must be a SessionOptions, not list"):
        lanewise_onnx.InferenceSession(PAIR, ["CPUExecutionProvider"])


def test_options_and_descriptions_serve_as_keys(ort):
    session = ort.InferenceSession(PAIR)
    assert len({ort.SessionOptions(), ort.RunOptions(), session.get_modelmeta(), *session.get_outputs()}) == 5


def test_a_missing_entry_is_a_runtime_error(ort):
    for read in ort.SessionOptions().get_session_config_entry, ort.RunOptions().get_run_config_entry:
        with pytest.raises(RuntimeError, match="absent"):
            read("absent")


def test_a_session_outlives_its_file(ort, tmp_path):
    text = "test (float[1, 3] x, float[1] w) => (float[1, 3] y) <float[1] w = {1}> { y = Mul(x, w) }"
    (path := tmp_path / "scaled.onnx").write_bytes(parsed(text))
    session = ort.InferenceSession(path)
    path.unlink()
    assert [(it.name, it.shape) for it in session.get_overridable_initializers()] == [("w", [1])]
    assert_array_equal(session.run(None, {"x": X, "w": np.float32([2])}), [2 * X])


def test_open_sizes_are_described_in_the_files_own_words(ort):
    text = """test (float["?", "-1", ?, n] x) => (float["?", "-1", m, "2 * n"] y) {
        y = Concat<axis = 3>(x, x) }"""
    session = ort.InferenceSession(parsed(text))
    assert session.get_inputs()[0].shape == ["?", "-1", None, "n"]
    assert session.get_outputs()[0].shape == ["?", "-1", "m", "2 * n"]


def test_a_session_pickles():
    session = pickle.loads(pickle.dumps(lanewise_onnx.InferenceSession(PAIR)))
    assert_array_equal(session.run(["z"], {"x": X}), [-X])


def test_the_type_helper_converts_types():
    assert TypeHelper.get_io_numpy_type_map(lanewise_onnx.InferenceSession(SCALED))["rate"] is np.int64
    assert TypeHelper.ort_type_to_onnx_type("tensor(double)") == onnx.TensorProto.DOUBLE
    with pytest.raises(ValueError, match="string"):
        TypeHelper.ort_type_to_numpy_type("tensor(string)")
