"""Variables, subgraphs and detection, against LiteRT."""

import pickle

import numpy as np
import pytest
from flatbuffers import flexbuffers
from tflite_models import (
    Net,
    assert_agrees,
    assert_close,
    assert_streams_agree,
    floats,
    int32,
    integers,
    invoke,
    options,
    reference,
)

import lanewise as lw

pytestmark = pytest.mark.filterwarnings("ignore::lanewise.FallbackWarning")

X = floats(2, 3)


def running_sum():
    def handle(net):
        return net.op(
            "VAR_HANDLE", [], options("VarHandle", container="", sharedName="total"), dtype="RESOURCE"
        )

    net = Net()
    first = Net(net)
    first.op("ASSIGN_VARIABLE", [handle(first), np.float32([1, 2, 3])], count=0)
    net.op("CALL_ONCE", [], options("CallOnce", initSubgraphIndex=first.index), count=0)
    variable = handle(net)
    total = net.op(
        "ADD", [net.op("READ_VARIABLE", [variable], dtype=np.float32, shape=[3]), net.input(floats(3))]
    )
    net.op("ASSIGN_VARIABLE", [variable, total], count=0)
    return net.returns(total)


def test_resource_variables():
    assert_streams_agree(running_sum())


def test_a_variable_is_an_optional_input_and_an_output_of_one_name():
    model = lw.compile(running_sum().save())
    x, total = (info.name for info in model.inputs)
    assert total == model.outputs[1].name == "total"
    state = model.run({x: [1, 1, 1]})[total]
    np.testing.assert_array_equal(model.run({x: [1, 1, 1], total: state})[total], [3, 4, 5])


def test_a_session_keeps_the_variables_of_a_model_that_was_pickled():
    session = pickle.loads(pickle.dumps(lw.compile(running_sum().save()))).session()
    assert session.state["total"].tolist() == [1, 2, 3]
    assert [session([1, 1, 1])[0] for _ in range(5)] == [2, 3, 4, 5, 6]
    session.reset()
    assert session([0, 0, 0]).tolist() == [1, 2, 3]


@pytest.mark.parametrize("condition", [False, True])
def test_if(condition):
    net = Net()
    for name in ("ADD", "MUL"):
        branch = Net(net)
        branch.returns(branch.op(name, [branch.input(X), branch.input(X[0])]))
    inputs = [net.input(np.array([condition])), net.input(X), X[0]]
    table = options("If", thenSubgraphIndex=1, elseSubgraphIndex=2)
    assert_agrees(net.returns(net.op("IF", inputs, table, dtype=np.float32)))


@pytest.mark.parametrize("limit", [0, 3])
def test_while_with_a_growing_value_and_untouched_ones(limit):
    net = Net()
    condition, body = Net(net), Net(net)
    examples = int32([0]), int32([limit]), X, floats(3, 3)
    count, most, _, _ = map(condition.input, examples)
    condition.returns(condition.op("LESS", [count, most], dtype=bool))
    count, most, rows, weights = map(body.input, examples)
    more = body.op("FULLY_CONNECTED", [rows, weights, None], options("FullyConnected"))
    rows = body.op("CONCATENATION", [rows, more], options("Concatenation"))
    body.returns(body.op("ADD", [count, int32([1])]), most, rows, weights)
    table = options("While", condSubgraphIndex=1, bodySubgraphIndex=2)
    inputs = [examples[0], net.input(examples[1]), net.input(X), examples[3]]
    assert_agrees(net.returns(net.op("WHILE", inputs, table, dtype=[array.dtype for array in examples])[2]))


def add_to_total(net, x, handle=None, name="total"):
    """Adds `x` to a variable, and gives what that held before."""
    handle = variable(net, name) if handle is None else handle
    before = net.op("READ_VARIABLE", [handle], dtype=np.float32, shape=[3])
    net.op("ASSIGN_VARIABLE", [handle, net.op("ADD", [before, x], shape=[3])], count=0)
    return before


def variable(net, name):
    return net.op("VAR_HANDLE", [], options("VarHandle", container="", sharedName=name), dtype="RESOURCE")


def with_variables(*names):
    net = Net()
    first = Net(net)
    for seed, name in enumerate(names):
        first.op("ASSIGN_VARIABLE", [variable(first, name), floats(3, seed=seed)], count=0)
    net.op("CALL_ONCE", [], options("CallOnce", initSubgraphIndex=first.index), count=0)
    return net


def read(net, name):
    return net.op("READ_VARIABLE", [variable(net, name)], dtype=np.float32, shape=[3])


def add_to_one_of_two(net, x):
    """An IF that adds `x` to "a" if its first element is positive, and otherwise "a" to "b"."""
    then, otherwise = Net(net), Net(net)
    then.returns(add_to_total(then, then.input(X[0]), name="a"))
    otherwise.input(X[0])
    otherwise.returns(add_to_total(otherwise, read(otherwise, "a"), name="b"))
    condition = net.op("GREATER", [net.op("GATHER", [x, int32([0])]), np.float32([0])], dtype=bool)
    table = options("If", thenSubgraphIndex=then.index, elseSubgraphIndex=otherwise.index)
    return net.op("IF", [condition, x], table, dtype=np.float32, shape=[3])


def test_variables_inside_if():
    net = with_variables("a", "b")
    before = add_to_one_of_two(net, net.input(X[0]))
    assert_streams_agree(net.returns(before, read(net, "a"), read(net, "b")), runs=8)


@pytest.mark.parametrize("turns", [0, 3])
def test_variables_inside_while(turns):
    """One is assigned by the condition, one through a handle that is passed in, and two in a nested IF."""
    net = with_variables("a", "b", "checks", "passed", "step")
    condition, body = Net(net), Net(net)

    def parameters(inner):
        inputs = inner.input(int32([0])), inner.input(X[0])
        inner.graph.inputs.append(inner.tensor("RESOURCE"))
        return *inputs, inner.graph.inputs[-1]

    count, x, _ = parameters(condition)
    add_to_total(condition, x, name="checks")
    condition.returns(condition.op("LESS", [count, int32([turns])], dtype=bool, shape=[1]))
    count, x, handle = parameters(body)
    add_to_total(body, add_to_one_of_two(body, x), handle)
    moved = body.op("SUB", [x, read(body, "step")], shape=[3])
    body.returns(body.op("ADD", [count, int32([1])], shape=[1]), moved, handle)
    table = options("While", condSubgraphIndex=condition.index, bodySubgraphIndex=body.index)
    inputs = [int32([0]), net.input(X[0]), variable(net, "passed")]
    _, last, _ = net.op("WHILE", inputs, table, dtype=[np.int32, np.float32, "RESOURCE"])
    assert_streams_agree(net.returns(last, *(read(net, name) for name in ("a", "b", "checks", "passed"))))


@pytest.mark.parametrize("index", [-1, 0, 1, 2, 3])
def test_case(index):
    net = Net()
    for name in ("NEG", "SQUARE", "ABS"):
        branch = Net(net)
        branch.returns(branch.op(name, [branch.input(X)]))
    table = options("StablehloCase", branchSubgraphIndices=[1, 2, 3])
    inputs = [net.input(int32(index)), net.input(X)]
    assert_agrees(net.returns(net.op("STABLEHLO_CASE", inputs, table, dtype=np.float32, shape=X.shape)))


def test_a_composite_runs_its_decomposition():
    net = Net()
    inner = Net(net)
    inner.returns(inner.op("SQUARE", [inner.input(X)]))
    table = options("StableHLOComposite", name="square", decompositionSubgraphIndex=1)
    net.returns(net.op("STABLEHLO_COMPOSITE", [net.input(X)], table))
    np.testing.assert_array_equal(lw.compile(net.save())(X), X * X)


@pytest.mark.parametrize(("regular", "classes"), [(False, 1), (False, 2), (True, 1)])
@pytest.mark.parametrize("threshold", [0.0, 0.97, 2.0])
@pytest.mark.parametrize("quantized", [False, True])
def test_detection_post_process(regular, classes, threshold, quantized):
    net, rng = Net(), np.random.default_rng(0)
    anchors = np.float32(rng.uniform([0.2, 0.2, 0.2, 0.2], [0.8, 0.8, 0.5, 0.5], (40, 4)))
    scores = rng.permutation(256)[:160].astype(np.uint8).reshape(1, 40, 4)
    if quantized:
        inputs = [net.input(integers(1, 40, 4, dtype=np.uint8), (0.02, 128)), net.input(scores, (1 / 256, 0))]
        inputs.append(net.constant(np.uint8(anchors * 255), (1 / 255, 0)))
    else:
        inputs = [net.input(floats(1, 40, 4)), net.input(np.float32(scores / 256)), anchors]
    table = {
        "max_detections": 8,
        "max_classes_per_detection": classes,
        "num_classes": 3,
        "detections_per_class": 4,
    }
    table |= {"use_regular_nms": regular, "nms_score_threshold": threshold, "nms_iou_threshold": 0.3}
    table |= {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0}
    net.returns(
        net.op("TFLite_Detection_PostProcess", inputs, flexbuffers.Dumps(table), dtype=np.float32, count=4)
    )
    *expected, count = invoke(reference(model_content=net.save()), net.feed.values())
    *outputs, our_count = lw.compile(net.save())(**net.feed)
    assert_close(our_count, count)
    filled = int(count[0]) * classes  # LiteRT leaves the rest unwritten.
    for ours, theirs in zip(outputs, expected, strict=True):
        assert ours.shape == theirs.shape and not ours[0, filled:].any()
        assert_close(ours[0, :filled], theirs[0, :filled])


@pytest.mark.parametrize("version", [4, 5])
def test_non_max_suppression(version):
    net, corners = Net(), np.abs(floats(12, 2))
    inputs = [
        net.input(np.hstack([corners, corners + 1])),
        net.input(floats(12)),
        int32(9),
        *np.float32([0.3, -0.5]),
    ]
    dtypes = [np.int32, np.int32] if version == 4 else [np.int32, np.float32, np.int32]
    sigma = [np.float32(0)] if version == 5 else []
    assert_agrees(net.returns(net.op(f"NON_MAX_SUPPRESSION_V{version}", inputs + sigma, dtype=dtypes)))


@pytest.mark.parametrize(
    ("sigma", "overlap", "score"), [(0.5, 1, 0.1), (0.1, 0.6, 0.3), (0, 0.3, 0), (1, 1, 2)]
)
@pytest.mark.parametrize("is_constant", [True, False])
def test_soft_non_max_suppression(sigma, overlap, score, is_constant):
    net, corners = Net(), np.abs(floats(20, 2))
    boxes = np.hstack([corners, corners + 1])
    boxes[3] = boxes[3, [2, 3, 0, 1]]  # Either pair of opposite corners will do.
    limits = [
        (net.constant if is_constant else net.input)(np.array(it, np.float32))
        for it in (overlap, score, sigma)
    ]
    inputs = [net.input(boxes), net.input(np.tanh(np.abs(floats(20)))), int32(12), *limits]
    assert_agrees(
        net.returns(net.op("NON_MAX_SUPPRESSION_V5", inputs, dtype=[np.int32, np.float32, np.int32]))
    )


def around(number):
    return [np.nextafter(np.float32(number), np.float32(side)) for side in (0, number, 1)]


# The second box overlaps the first by a half, and the third does by a third. The fourth is the first again.
BOXES = np.float32([[0, 0, 2, 3], [0, 0, 1, 3], [0, 2, 2, 3], [0, 0, 2, 3], [5, 5, 6, 6]])
SCORES = np.float32([0.9, 0.8, 0.7, 0.6, 0.5])
THRESHOLDS = [(overlap, 0) for overlap in (*around(1 / 2), *around(1 / 3), 1)] + [
    (1, it) for it in around(0.7)
]


@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("is_constant", [True, False])
def test_non_max_suppression_at_its_thresholds(version, is_constant):
    for thresholds in (*THRESHOLDS, (0, 0)):
        net = Net()
        limits = [(net.constant if is_constant else net.input)(np.array(it, np.float32)) for it in thresholds]
        inputs = [net.input(BOXES), net.input(SCORES), int32(5), *limits, *[np.float32(0)] * (version == 5)]
        dtypes = [np.int32, np.int32] if version == 4 else [np.int32, np.float32, np.int32]
        assert_agrees(net.returns(net.op(f"NON_MAX_SUPPRESSION_V{version}", inputs, dtype=dtypes)))


def test_onnx_keeps_a_box_whose_overlap_is_just_the_threshold():
    rows = lw.ops.non_max_suppression(BOXES[None], SCORES[None, None], 5, 0.5)
    assert rows[:, 2].tolist() == [0, 1, 2, 4]


@pytest.mark.parametrize("regular", [False, True])
def test_detection_post_process_at_its_thresholds(regular):
    anchors = np.hstack([(BOXES[:, :2] + BOXES[:, 2:]) / 2, BOXES[:, 2:] - BOXES[:, :2]])
    table = dict.fromkeys(("y_scale", "x_scale", "h_scale", "w_scale"), 1.0)
    table |= {
        "max_detections": 5,
        "max_classes_per_detection": 1,
        "num_classes": 1,
        "use_regular_nms": regular,
    }
    for overlap, score in THRESHOLDS:
        net = Net()
        inputs = [net.input(np.zeros((1, 5, 4), np.float32)), net.input(SCORES.reshape(1, 5, 1)), anchors]
        limits = {"nms_iou_threshold": float(overlap), "nms_score_threshold": float(score)}
        *_, count = net.op(
            "TFLite_Detection_PostProcess",
            inputs,
            flexbuffers.Dumps(table | limits),
            dtype=np.float32,
            count=4,
        )
        assert_agrees(net.returns(count))
