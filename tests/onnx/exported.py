"""Opens what `lanewise_onnx.export` writes, as a vendor's compiler would."""

import onnx
import onnxruntime

import lanewise_onnx


def checked_export(graph, **options):
    """The file's bytes, once ONNX's checker has passed them."""
    content = lanewise_onnx.export(graph, **options)
    onnx.checker.check_model(content, full_check=True)
    assert [it.domain for it in onnx.load_from_string(content).opset_import] == [""]
    return content


def session_of(content, optimized=""):
    """`optimized` is a path for the graph that ONNX Runtime really runs."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.optimized_model_filepath = str(optimized)
    # Without this its 8-bit products saturate on x86 without VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(content, options)
