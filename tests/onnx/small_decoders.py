"""A Llama of two layers, with random weights, as each of the tools that export one spells it."""

import numpy as np
from onnx import helper
from onnx_models import floats, graph, save

HEADS, SHARED, SIZE, WORDS, LAYERS, LIMIT = 6, 2, 16, 50, 2, 200
WIDTH = HEADS * SIZE
CACHES = [f"{layer}.{kind}" for layer in range(LAYERS) for kind in ("key", "value")]
_ANGLES = np.float32(np.arange(LIMIT)[:, None] * 100.0 ** -np.linspace(0, 1, SIZE // 2))


class Decoder:
    """`self.Add(x, y)` adds a node. An operand that is not a name becomes a constant."""

    def __init__(self):
        self.nodes, self.constants = [], {}

    def __getattr__(self, op_type):
        def add(*operands, outputs=None, **attributes):
            outputs = outputs or [f"{op_type}_{len(self.nodes)}"]
            self.nodes.append(helper.make_node(op_type, map(self._name, operands), outputs, **attributes))
            return outputs[0]

        return add

    def _name(self, operand):
        if isinstance(operand, str):
            return operand
        name = f"constant_{len(self.constants)}"
        self.constants[name] = np.float32(operand) if isinstance(operand, float) else np.asarray(operand)
        return name

    def size(self, x, axis):
        return self.Shape(x, start=axis, end=axis + 1)

    def linear(self, x, rows, cols, seed):
        return self.MatMul(x, floats(rows, cols, seed=seed) / np.float32(rows**0.5))

    def norm(self, x):
        spread = self.Add(self.ReduceMean(self.Pow(x, 2.0), [-1]), 1e-5)
        return self.Mul(1 + floats(WIDTH) / 4, self.Mul(x, self.Div(1.0, self.Sqrt(spread))))

    def content(self):
        x = self.Gather(floats(WORDS, WIDTH), "input_ids")
        for layer in range(LAYERS):
            normal, widths = self.norm(x), [WIDTH, SHARED * SIZE, SHARED * SIZE]
            q, k, v = (self.linear(normal, WIDTH, it, 4 * layer + at) for at, it in enumerate(widths))
            x = self.Add(x, self.linear(self.attend(layer, q, k, v), WIDTH, WIDTH, 4 * layer + 3))
        self.MatMul(self.norm(x), floats(WIDTH, WORDS), outputs=["logits"])
        inputs = {"input_ids": (np.int64, ("batch", "new")), "attention_mask": (np.int64, ("batch", "total"))}
        inputs |= {f"past_key_values.{it}": (np.float32, ("batch", SHARED, "past", SIZE)) for it in CACHES}
        outputs = " ".join(["logits", *(f"present.{it}" for it in CACHES)])
        return save(graph(self.nodes, inputs, outputs, **self.constants))


class Genai(Decoder):
    """As onnxruntime-genai's builder writes it."""

    def attend(self, layer, q, k, v):
        last = self.Cast(self.Sub(self.ReduceSum("attention_mask", [1], keepdims=0), [1]), to=6)
        total = self.Cast(self.Gather(self.Shape("attention_mask"), 1), to=6)
        names = CACHES[2 * layer : 2 * layer + 2]
        return self.GroupQueryAttention(
            *(
                q,
                k,
                v,
                *(f"past_key_values.{it}" for it in names),
                last,
                total,
                np.cos(_ANGLES),
                np.sin(_ANGLES),
            ),
            outputs=[f"attended_{layer}", *(f"present.{it}" for it in names)],
            domain="com.microsoft",
            num_heads=HEADS,
            kv_num_heads=SHARED,
            do_rotary=1,
        )


class TorchScript(Decoder):
    """As optimum writes it. Each size is read from the tensor that it is for."""

    def attend(self, layer, q, k, v):
        past = self.Gather(self.Shape("past_key_values.0.key"), 2)
        total = self.Add(past, self.Gather(self.Shape("input_ids"), 1))
        positions = self.Range(past, total, 1)
        q, k, v = (self.Transpose(self.Reshape(x, [0, 0, -1, SIZE]), perm=(0, 2, 1, 3)) for x in (q, k, v))
        q, k = self.turned(q, positions), self.turned(k, positions)
        k, v = (
            self.repeated(self.Concat(f"past_key_values.{it}", x, axis=2, outputs=[f"present.{it}"]), total)
            for it, x in zip(CACHES[2 * layer :], (k, v), strict=False)
        )
        causal = self.LessOrEqual(self.Range(0, total, 1), self.Unsqueeze(positions, [1]))
        shown = self.And(causal, self.Unsqueeze(self.Cast("attention_mask", to=9), [1, 2]))
        bias = self.Where(self.Slice(shown, [0], self.size(k, 2), [3]), 0.0, -np.inf)
        scores = self.MatMul(self.Mul(q, SIZE**-0.25), self.Mul(self.swapped(k), SIZE**-0.25))
        scores = self.Add(scores, bias)
        weights = self.Softmax(scores)
        y = self.MatMul(self.Where(self.IsNaN(weights), 0.0, weights), v)
        shape = self.Concat(self.size(y, 0), self.size(y, 2), [WIDTH], axis=0)
        return self.Reshape(self.Transpose(y, perm=(0, 2, 1, 3)), shape)

    def turned(self, x, positions):
        angles = self.Gather(np.tile(_ANGLES, 2), positions)
        first, second = self.Slice(x, [0], [SIZE // 2], [3]), self.Slice(x, [SIZE // 2], [2**63 - 1], [3])
        swapped = self.Concat(self.Neg(second), first, axis=-1)
        return self.Add(self.Mul(x, self.Cos(angles)), self.Mul(swapped, self.Sin(angles)))

    def repeated(self, x, total):
        return self.spread(x, self.size(x, 0), self.size(x, 2), allowzero=0)

    def spread(self, x, batch, length, allowzero):
        shape = self.Concat(batch, [SHARED], [HEADS // SHARED], length, [SIZE], axis=0)
        merged = self.Concat(batch, [HEADS], length, [SIZE], axis=0)
        return self.Reshape(self.Expand(self.Unsqueeze(x, [2]), shape), merged, allowzero=allowzero)

    def swapped(self, k):
        return self.Transpose(k, perm=(0, 1, 3, 2))


class Dynamo(TorchScript):
    """As PyTorch's newer exporter writes it. Sizes are worked out from the model's inputs."""

    def repeated(self, x, total):
        return self.spread(x, self.size("past_key_values.0.value", 0), self.Reshape(total, [-1]), allowzero=1)

    def swapped(self, k):
        leading, length, size = self.Shape(k, end=2), self.size(k, 2), self.size(k, 3)
        merged = self.Transpose(self.Reshape(k, self.Concat([-1], length, size, axis=0)), perm=(0, 2, 1))
        return self.Reshape(merged, self.Concat(leading, size, length, axis=0))
