"""Every operator is exported, but for those listed. `agrees_with_onnx_runtime` runs such files too."""

import numpy as np
import pytest
from ops_harness import check_examples
from tests.onnx.exported import checked_export

import lanewise as lw
from lanewise._ir.registry import BUILT_IN
from lanewise.plugin import Program, is_a
from lanewise.plugin import operators as ops
from lanewise.testing._cases import find_recipe
from lanewise_ref import lanewise_create_kernel

REFUSED = (ops.ImageOp, ops.SuppressBoxes, ops.IntegerLSTM, ops.IntegerSVDF)
EXPORTED = [it for it in BUILT_IN.values() if find_recipe(it) and not issubclass(it, REFUSED)]


def is_left_out(node):
    """Types and attributes that ONNX lacks, and rounding that the file does without."""
    op, dtype = node.op, node.output.dtype
    return (
        any(it.dtype in (np.float16, np.float64) for it in (*node.present_inputs[:1], node.output))
        or (is_a(op, ops.Arithmetic, ops.MaxPool, ops.MaxUnpool) and dtype == np.int64)
        or (is_a(op, ops.CumProd) and dtype != np.float32)
        or (is_a(op, ops.LSTM) and op.cell_clip is not None)
        or (is_a(op, ops.MatMulNBits) and op.input_ranges == "groups")
        or (is_a(op, ops.TopK) and 0 in node.output.shape)
    )


@pytest.mark.parametrize("op_type", EXPORTED, ids=lambda op_type: op_type.name)
def test_an_operator_is_read_back_to_the_same_answers(op_type):
    def check(example):
        node = example.node
        if is_left_out(node):
            return False
        inputs = tuple(dict.fromkeys(it for it in node.present_inputs if not it.is_constant))
        model = lw.compile(checked_export(Program(inputs, (node,), node.outputs)), backends=["ref"])
        results = model.run(
            {it.name: example.draw.arrays[x] for it, x in zip(model.inputs, inputs, strict=True)}
        )
        if not op_type.is_random:
            expected = lanewise_create_kernel(node).compute([it and it.array() for it in example.inputs])
            for value, actual, wanted in zip(node.outputs, results.values(), expected, strict=True):
                steps = 1 if value.quantization and not is_a(node, ops.IntegerAveragePool) else 0
                np.testing.assert_allclose(actual, wanted, 2e-5, steps or 2e-5, strict=True)

    check_examples(op_type, check, rounds=4)
