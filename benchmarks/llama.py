"""Write a decoder of the Llama family from its published weights, as onnxruntime-genai's builder would."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from benchmarks.export import Writer
from benchmarks.inputs import Array

SOURCE_FILES = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")

_MICROSOFT = "com.microsoft"
_BLOCK = 32  # Weights that share a scale.


class _Decoder(Writer):
    def __init__(self, config: dict[str, Any], weights: dict[str, Array], four_bits: bool) -> None:
        super().__init__({"one": np.int64(1), "axis_1": np.array([1])})
        self._config, self._weights, self._four_bits = config, weights, four_bits
        self.head_size = config["hidden_size"] // config["num_attention_heads"]
        frequencies = config["rope_theta"] ** -(np.arange(0, self.head_size, 2) / self.head_size)
        angles = np.outer(np.arange(config["max_position_embeddings"]), frequencies)
        self.constants |= {"cos": np.cos(angles).astype(np.float32), "sin": np.sin(angles).astype(np.float32)}

    def add_network(self) -> None:
        """The output layer shares the embedding's weights."""
        last = self.add("Sub", self.add("ReduceSum", "attention_mask", "axis_1", keepdims=0), "one")
        total = self.add("Gather", self.add("Shape", "attention_mask"), "one")
        lengths = [self.add("Cast", it, to=TensorProto.INT32) for it in (last, total)]
        table = self._matrix("embed_tokens")
        x = self._embed(table)
        for layer in range(self._config["num_hidden_layers"]):
            x = self.add("Add", x, self._attention(x, layer, lengths))
            x = self.add("Add", x, self._feed_forward(x, f"layers.{layer}"))
        self._project(self._normalize(x, "norm"), table, output="logits")

    def _attention(self, x: str, layer: int, lengths: list[str]) -> str:
        x = self._normalize(x, f"layers.{layer}.input_layernorm")
        qkv = self._project(x, self._matrix(*(f"layers.{layer}.self_attn.{it}_proj" for it in "qkv")))
        past = (f"past_key_values.{layer}.{part}" for part in ("key", "value"))
        attended = self.add(
            "GroupQueryAttention",
            *(qkv, "", "", *past, *lengths, "cos", "sin"),
            further_outputs=[f"present.{layer}.key", f"present.{layer}.value"],
            domain=_MICROSOFT,
            num_heads=self._config["num_attention_heads"],
            kv_num_heads=self._config["num_key_value_heads"],
            do_rotary=1,
        )
        return self._project(attended, self._matrix(f"layers.{layer}.self_attn.o_proj"))

    def _feed_forward(self, x: str, layer: str) -> str:
        x = self._normalize(x, f"{layer}.post_attention_layernorm")
        gate, up = (self._project(x, self._matrix(f"{layer}.mlp.{it}_proj")) for it in ("gate", "up"))
        gated = self.add("Mul", self.add("Mul", gate, self.add("Sigmoid", gate)), up)
        return self._project(gated, self._matrix(f"{layer}.mlp.down_proj"))

    def _normalize(self, x: str, name: str) -> str:
        self.constants[name] = self._weights[f"model.{name}.weight"].astype(np.float32)
        return self.add(
            "SimplifiedLayerNormalization", x, name, axis=-1, epsilon=self._config["rms_norm_eps"]
        )

    def _matrix(self, *names: str) -> str:
        """Adds some layers' weights as one constant, with a row for each output, and gives its name."""
        name = names[0]
        matrix = np.concatenate([self._weights[f"model.{it}.weight"] for it in names]).astype(np.float32)
        if self._four_bits:
            self.constants[name], self.constants[f"{name}.scales"] = _in_four_bits(matrix)
        else:
            self.constants[name] = matrix
        return name

    def _project(self, x: str, matrix: str, output: str = "") -> str:
        if not self._four_bits:
            return self.add("MatMul", x, self.add("Transpose", matrix), output=output)
        rows, blocks, _ = self.constants[matrix].shape
        sizes = {"K": blocks * _BLOCK, "N": rows, "bits": 4, "block_size": _BLOCK, "accuracy_level": 4}
        return self.add(
            "MatMulNBits", x, matrix, f"{matrix}.scales", output=output, domain=_MICROSOFT, **sizes
        )

    def _embed(self, table: str) -> str:
        if not self._four_bits:
            return self.add("Gather", table, "input_ids")
        self.constants["table_shape"] = np.array([len(self.constants[table]), -1])
        inputs = self.add("Reshape", table, "table_shape"), "input_ids", f"{table}.scales"
        return self.add("GatherBlockQuantized", *inputs, domain=_MICROSOFT, bits=4, block_size=_BLOCK)


def _in_four_bits(matrix: Array) -> tuple[Array, Array]:
    """The packed codes and the scales. Each block's largest weight becomes -8, which is stored as 0."""
    blocks = matrix.reshape(len(matrix), -1, _BLOCK)
    scales = np.take_along_axis(blocks, np.abs(blocks).argmax(-1, keepdims=True), -1) / -8
    codes = np.clip(np.rint(blocks / np.where(scales == 0, 1, scales)) + 8, 0, 15).astype(np.uint8)
    return codes[..., ::2] | codes[..., 1::2] << 4, scales[..., 0]


def write(source: dict[str, Path], folder: Path, *, four_bits: bool) -> None:
    """`source` has each of `SOURCE_FILES`. The folder gets the model, its tokenizer and genai's settings."""
    from safetensors.numpy import load_file

    config = json.loads(source["config.json"].read_text())
    decoder = _Decoder(config, load_file(source["model.safetensors"]), four_bits)
    decoder.add_network()

    def tensors(element: int, shapes: dict[str, list[int | str]]) -> list[Any]:
        return [helper.make_tensor_value_info(name, element, shape) for name, shape in shapes.items()]

    def caches(prefix: str, length: str) -> list[Any]:
        layers = range(config["num_hidden_layers"])
        names = (f"{prefix}.{layer}.{part}" for layer in layers for part in ("key", "value"))
        shape = ["batch", config["num_key_value_heads"], length, decoder.head_size]
        return tensors(TensorProto.FLOAT, dict.fromkeys(names, shape))

    tokens = tensors(TensorProto.INT64, {"input_ids": ["batch", "new"], "attention_mask": ["batch", "total"]})
    logits = tensors(TensorProto.FLOAT, {"logits": ["batch", "new", config["vocab_size"]]})
    folder.mkdir(exist_ok=True)
    inputs, outputs = tokens + caches("past_key_values", "past"), logits + caches("present", "total")
    decoder.save_with(folder / "model.onnx", inputs, outputs)
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copyfile(source[name], folder / name)
    (folder / "genai_config.json").write_text(json.dumps(_genai_config(config, decoder.head_size), indent=2))


def _genai_config(config: dict[str, Any], head_size: int) -> dict[str, Any]:
    sizes = ("hidden_size", "num_attention_heads", "num_hidden_layers", "num_key_value_heads")
    copied = ("bos_token_id", "eos_token_id", "pad_token_id", "vocab_size")
    decoder = {"filename": "model.onnx", "head_size": head_size, **{key: config[key] for key in sizes}}
    model = {"type": "llama", "context_length": config["max_position_embeddings"], "decoder": decoder}
    return {
        "model": model | {key: config[key] for key in copied},
        "search": {"past_present_share_buffer": True},
    }
