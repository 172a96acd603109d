"""Language models: a session beside onnxruntime-genai, and an ONNX Runtime script on both runtimes.

$LANEWISE_EXPORTS may name a folder whose `language/` has exporters' own files, as docs/language-models.md
lists them. Otherwise the models are the corpus's.
"""

import importlib.util
import json
import os
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.corpus import fetch
from benchmarks.decoding import (
    Decoder,
    Reply,
    generate,
    handing_back,
    inference_session,
    through_genai,
    through_session,
)
from benchmarks.inputs import Array
from benchmarks.process import status_mb
from benchmarks.report import machine, table
from benchmarks.timing import PAUSE_SECONDS, Options, in_fresh_process

_EXPORTED = {
    "smol_genai_q4": "smol_genai_q4/model.onnx",
    "smol": "smol/model.onnx",
    "smol_q4": "smol_q4.onnx",
    "smol_q4_qdq": "smol_q4_qdq.onnx",
    "smol_int8": "smol_int8.onnx",
    "whisper": "whisper/decoder_model_merged.onnx",
}
_IN_CORPUS = ("smollm2_q4", "smollm2")
_PROMPT_TOKENS, _LONG_PROMPT_TOKENS, _LATER_TOKENS = 128, 1024, 64
_WHISPER_PROMPT = (50258, 50259, 50359, 50363)  # Start, English, transcribe, and no timestamps.


def _files(names: Sequence[str]) -> dict[str, Path]:
    """Those with these names, or all. The first of all is in onnxruntime-genai's form."""
    if folder := os.environ.get("LANEWISE_EXPORTS"):
        return {name: Path(folder, "language", _EXPORTED[name]) for name in names or _EXPORTED}
    return {name: fetch(name) / "model.onnx" for name in names or _IN_CORPUS}


def _prompt(length: int) -> list[int]:
    """Random tokens that repeat, so that a model is sure enough of the next for runtimes to agree on it."""
    return np.resize(np.random.default_rng(0).integers(100, 30_000, 24), length).tolist()


def _race(decoders: Sequence[Decoder], prompt: Sequence[int], quick: bool) -> list[Reply]:
    """Each decoder's best times. They take turns, and the first round warms them up."""
    replies: list[list[Reply]] = [[] for _ in decoders]
    for _ in range(2 if quick else 4):
        for decoder, own in zip(decoders, replies, strict=True):
            own.append(generate(decoder, prompt, _LATER_TOKENS))
            time.sleep(PAUSE_SECONDS)
    return [
        Reply(own[0].tokens, min(it.prompt_seconds for it in own), min(it.later_seconds for it in own))
        for own in replies
    ]


def _peak_mb(load: Callable[[Path, int], Decoder], path: Path, threads: int, length: int) -> float:
    generate(load(path, threads), _prompt(length), _LATER_TOKENS)
    return status_mb("VmHWM")


def _token_bytes(path: Path, context: int) -> int:
    """What one token must read: the weights, and a cache of floats."""
    sizes = json.loads(path.with_name("genai_config.json").read_text())["model"]["decoder"]
    floats = 2 * sizes["num_hidden_layers"] * sizes["num_key_value_heads"] * sizes["head_size"] * context
    return sum(file.stat().st_size for file in path.parent.glob(f"{path.name}*")) + 4 * floats


def genai(options: Options) -> str:
    from benchmarks.kernels import read_bandwidth  # It imports lanewise, which the peer's process must not.

    if importlib.util.find_spec("onnxruntime_genai") is None:
        return "Not measured, as onnxruntime-genai is not installed."
    name = "smol_genai_q4" if os.environ.get("LANEWISE_EXPORTS") else _IN_CORPUS[0]
    path, loaders, rows = _files([name])[name], (through_session, through_genai), []
    cases = [(threads, _PROMPT_TOKENS) for threads in options.threads]
    for threads, length in cases if options.quick else [*cases, (1, _LONG_PROMPT_TOKENS)]:
        ours, theirs = _race([load(path, threads) for load in loaders], _prompt(length), options.quick)
        size_bytes = _token_bytes(path, length + _LATER_TOKENS // 2)
        bandwidth = read_bandwidth(size_bytes, threads)
        share = size_bytes * _LATER_TOKENS / ours.later_seconds / bandwidth
        rows.append([
            f"{length:,} tokens, {threads} thread{'s' * (threads > 1)}",
            *(length / it.prompt_seconds for it in (ours, theirs)),
            theirs.prompt_seconds / ours.prompt_seconds,
            *(_LATER_TOKENS / it.later_seconds for it in (ours, theirs)),
            theirs.later_seconds / ours.later_seconds,
            f"{share:.0%} of {bandwidth / 1e9:.1f} GB/s",
            *(in_fresh_process(_peak_mb, load, path, threads, length) for load in loaders),
        ])  # fmt: skip
    header = [
        f"`{name}`, prompt",
        "its tokens/s",
        "genai's",
        "speed-up",
        "next tokens/s",
        "genai's",
        "speed-up",
    ]
    header += ["bandwidth used", "peak MB", "genai's"]
    return f"{table(header, rows)}\n\n{machine('onnxruntime-genai')}"


def _new_over_repeated(session: Any, fixed: Mapping[str, Array], prompt: Sequence[int]) -> float:
    """Each step runs twice: at shapes that it has not had before, and then at the same again."""
    ratios = []

    def run_twice(names: None, feed: Mapping[str, Array]) -> list[Array]:
        seconds, outputs = [], list[Array]()
        for _ in range(2):
            outputs.clear()  # Neither run pays for freeing the other's.
            start = time.perf_counter()
            outputs = session.run(names, feed)
            seconds.append(time.perf_counter() - start)
        ratios.append(seconds[0] / seconds[1])
        return outputs

    generate(handing_back(session, fixed, run_twice), prompt, _LATER_TOKENS)
    return statistics.median(ratios)


def _decoder_row(name: str, path: Path, quick: bool) -> list[Any]:
    import onnxruntime

    import lanewise_onnx

    prompt, fixed = _prompt(_PROMPT_TOKENS), {}
    if name == "whisper":
        encoder = inference_session(onnxruntime, path.with_name("encoder_model.onnx"))
        sound = np.random.default_rng(0).standard_normal((1, 80, 3000), np.float32)
        prompt = list(_WHISPER_PROMPT)
        fixed = {"encoder_hidden_states": encoder.run(None, {"input_features": sound})[0]}
    peer, drop_in = (inference_session(runtime, path) for runtime in (onnxruntime, lanewise_onnx))
    ratio = _new_over_repeated(drop_in, fixed, prompt)
    decoders = handing_back(peer, fixed), handing_back(drop_in, fixed), through_session(path, 1, fixed)
    replies = _race(decoders, prompt, quick)
    theirs, handed, kept = (1e3 * (it.prompt_seconds + it.later_seconds) for it in replies)
    agreed = int(np.equal(replies[0].tokens, replies[2].tokens).cumprod().sum())
    return [name, theirs, handed, theirs / handed, kept, theirs / kept, ratio, agreed]


def decoders(options: Options) -> str:
    rows = [in_fresh_process(_decoder_row, *file, options.quick) for file in _files(options.models).items()]
    if smol := [row for row in rows if row[0] != "whisper"]:
        handed, kept = (statistics.geometric_mean(row[column] for row in smol) for column in (3, 5))
        rows.append(["SmolLM2, geometric mean", None, None, handed, None, kept, None, None])
    header = ["ms for a reply", "ONNX Runtime", "`lanewise_onnx`", "speed-up", "a session", "speed-up"]
    header += ["new shape over repeated", f"tokens agreed, of {_LATER_TOKENS + 1}"]
    return f"{table(header, rows)}\n\n{machine('onnxruntime')}"
