"""Loops as exporters write them, in ONNX's text form. Each takes `x`, of shape (steps, 4), and gives `y`."""

import numpy as np
import onnx
import onnx.parser
from onnx import numpy_helper

_RANDOM = np.random.default_rng(0)
_CONSTANTS = {
    "w": _RANDOM.normal(0, 0.5, (4, 4)).astype(np.float32),
    "u": _RANDOM.normal(0, 0.5, (4, 4)).astype(np.float32),
    "zeros": np.zeros(4, np.float32),
    "blank": _RANDOM.normal(0, 1, (12, 4)).astype(np.float32),
    "nought": np.float32(0),
    "limit": np.float32(9),
    "yes": np.bool_(True),
    **{f"n{n}": np.int64(n) for n in (0, 1, 2, 3, 5, 10, 12)},
    **{f"v{n}": np.int64([n]) for n in (0, 1)},
    "end": np.int64([2**63 - 1]),
}


def model_of(nodes):
    text = f"""
        <ir_version: 9, opset_import: ["": 18]>
        model (float[steps, 4] x) => (y) {{
            shape = Shape(x)
            steps = Gather(shape, n0)
            {nodes}
        }}"""
    model = onnx.parser.parse_model(text)
    model.graph.initializer.extend(numpy_helper.from_array(it, name) for name, it in _CONSTANTS.items())
    return model.SerializeToString()


def keras_list(bound, start="n0"):
    """A `while` with a counter, its weights carried, and a TensorList that is rebuilt for each item."""
    return f"""
        count, state, kept, y = Loop("", yes, {start}, zeros, u, blank) <body = b (
            int64 i, bool go, int64 t, float[4] h, float[4, 4] weights, float[N, 4] items
        ) => (again, t1, h1, same, written) {{
            t1 = Add(t, n1)
            again = Less(t1, {bound})
            row = Gather(x, t)
            a = MatMul(row, w)
            b = MatMul(h, weights)
            sum = Add(a, b)
            h1 = Tanh(sum)
            same = Identity(weights)
            at = Unsqueeze(t, v0)
            after = Unsqueeze(t1, v0)
            head = Slice(items, v0, at)
            tail = Slice(items, after, end)
            item = Unsqueeze(h1, v0)
            written = Concat <axis = 0> (head, item, tail)
        }}>"""


def counted(body, initial="zeros", trips="steps", after="y = Identity(last)"):
    """A `for` that carries `h` to `h1`."""
    return f"""
        last = Loop({trips}, yes, {initial}) <body = b (int64 i, bool go, h) => (again, h1) {{
            again = Identity(go)
            {body}
        }}>
        {after}"""


def scan(attributes="", second="x"):
    return f"""
        last, y = Scan(zeros, x, {second}) <num_scan_inputs = 2, {attributes} body = b (
            float[4] h, float[4] first, float[4] second
        ) => (h1, seen) {{
            a = MatMul(first, w)
            sum = Sum(a, second, h)
            h1 = Tanh(sum)
            seen = Neg(h1)
        }}>"""


_BRANCHING = """
    row = Gather(x, i)
    total = ReduceSum <keepdims = 0> (row)
    is_positive = Greater(total, nought)
    h1 = If(is_positive) <
        then_branch = t () => (raised) { raised = Add(h, row) },
        else_branch = e () => (mixed) { mixed = MatMul(h, w) }
    >"""
_NESTED = """
    row = Gather(x, i)
    trips = Mod(i, n3)
    more = Add(trips, n1)
    inner, seen = Loop(more, yes, h) <body = c (int64 j, bool on, g) => (still, g1, noted) {
        still = Identity(on)
        moved = Add(g, row)
        g1 = Tanh(moved)
        noted = Neg(g1)
    }>
    total = ReduceSum <keepdims = 0> (seen, v0)
    h1 = Add(inner, total)"""
_SLICING = """
    at = Unsqueeze(i, v0)
    so_far = Slice(x, v0, at)
    total = ReduceSum <keepdims = 0> (so_far, v0)
    h1 = Add(h, total)"""
_GROWING = """
    row = Gather(x, i)
    total = ReduceMax <keepdims = 1> (h, v0)
    item = Add(row, total)
    h1 = Concat <axis = 0> (h, item)"""
_INDEXED_WRITE = """
    row = Gather(x, i)
    squashed = Tanh(row)
    at = Unsqueeze(i, v0)
    h1 = ScatterND(h, at, squashed)"""
_WRITE_IN_A_RING = """
    row = Gather(x, i)
    wrapped = Mod(i, n5)
    at = Unsqueeze(wrapped, v0)
    h1 = ScatterND(h, at, row)"""
_UNCHANGING = """
    all = Tanh(x)
    row = Gather(all, i)
    h1 = Add(h, row)"""
_UNTIL_LARGE = """
    last, y = Loop(steps, yes, zeros) <body = b (int64 i, bool go, h) => (again, h1, seen) {
        row = Gather(x, i)
        mixed = MatMul(row, w)
        size = Abs(mixed)
        h1 = Add(h, size)
        largest = ReduceMax <keepdims = 0> (h1)
        again = Less(largest, limit)
        seen = Neg(h1)
    }>"""
_APPENDING = """
    empty = SequenceEmpty()
    begun = SequenceInsert(empty, zeros)
    items, last = Loop(steps, yes, begun, zeros) <body = b (
        int64 i, bool go, seq(float[4]) before, h
    ) => (again, seq(float[4]) after, h1) {
        again = Identity(go)
        row = Gather(x, i)
        h1 = Add(h, row)
        after = SequenceInsert(before, h1)
    }>
    stacked = ConcatFromSequence <axis = 1, new_axis = 1> (items)
    joined = ConcatFromSequence <axis = 0> (items)
    length = SequenceLength(items)
    at = Sub(length, n2)
    item = SequenceAt(items, at)
    total = ReduceSum <keepdims = 0> (joined)
    column = Unsqueeze(item, v1)
    y = Sum(stacked, total, column)"""
_UNBINDING = """
    rows = SplitToSequence <keepdims = 0> (x, n1)
    columns = SplitToSequence <axis = -1> (w)"""
_READING_SEQUENCES = """
    row = SequenceAt(rows, i)
    at = Mod(i, n3)
    column = SequenceAt(columns, at)
    product = MatMul(row, column)
    h1 = Add(h, product)"""
_GAINING_AN_AXIS = """
    column = ReduceMax <keepdims = 1> (x, v1)
    squeezed = Squeeze(column)
    h1 = Add(h, squeezed)"""
_ROTATED = """
    head = Slice(x, v0, v1)
    tail = Slice(x, v1, end)
    rotated = Concat <axis = 0> (tail, head)"""

LOOPS = {
    "a list that is filled": keras_list("n12"),
    "a list that is partly filled": keras_list("n10"),
    "a list that is outgrown": keras_list("steps"),
    "a list that is filled from its second item": keras_list("steps", start="n1"),
    "a few steps": keras_list("n3"),
    "a branch on data": counted(_BRANCHING),
    "an inner loop": counted(_NESTED),
    "a slice by the counter": counted(_SLICING),
    "a value that grows": counted(_GROWING, initial="blank"),
    "an indexed write": counted(_INDEXED_WRITE, initial="x"),
    "a write in a ring": counted(_WRITE_IN_A_RING, initial="blank"),
    "unchanging work": counted(_UNCHANGING),
    "a condition on data": _UNTIL_LARGE,
    "a sequence that is appended to": _APPENDING,
    "sequences that are read": _UNBINDING + counted(_READING_SEQUENCES),
    "a value that gains an axis": counted(_GAINING_AN_AXIS, initial="nought"),
    "a scan": scan(),
    "a scan with directions": scan(
        "scan_input_directions = [1, 0], scan_output_directions = [1], scan_output_axes = [1],"
    ),
    "a scan whose lengths may differ": _ROTATED + scan("scan_input_directions = [0, 1],", second="rotated"),
}
