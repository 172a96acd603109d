"""Greedy decoding in three ways: with a session, with a script that hands the cache back, and with genai."""

import json
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from benchmarks.inputs import Array

Step: TypeAlias = Callable[[Sequence[int], int], int]
"""From some new tokens, and the number that came before them, to the likeliest next one."""
Decoder: TypeAlias = Callable[[int], Step]
"""Starts a text that will have at most so many tokens."""


class Reply(NamedTuple):
    tokens: list[int]
    prompt_seconds: float  # To the first token.
    later_seconds: float  # For all the others.


def generate(decoder: Decoder, prompt: Sequence[int], later_tokens: int) -> Reply:
    start = time.perf_counter()
    step = decoder(len(prompt) + later_tokens + 1)
    tokens = [step(prompt, 0)]
    first = time.perf_counter()
    for past in range(len(prompt), len(prompt) + later_tokens):
        tokens.append(step(tokens[-1:], past))
    return Reply(tokens, first - start, time.perf_counter() - first)


def token_inputs(names: Collection[str], tokens: Sequence[int], past: int) -> dict[str, Array]:
    """Those of a decoder's inputs that change with each step, besides its cache."""
    total = past + len(tokens)
    inputs = {
        "input_ids": np.array([tokens], np.int64),
        "attention_mask": np.ones((1, total), np.int64),
        "position_ids": np.arange(past, total)[None],
        "use_cache_branch": np.array([past > 0]),
    }
    return {name: array for name, array in inputs.items() if name in names}


def through_session(path: Path, threads: int, fixed: Mapping[str, Array] | None = None) -> Decoder:
    """`fixed` has the inputs that never change, such as an encoder's output."""
    import lanewise as lw

    model = lw.compile(path, threads=threads)
    names = {info.name for info in model.inputs}

    def start(max_tokens: int) -> Step:
        session = model.session()

        def step(tokens: Sequence[int], past: int) -> int:
            outputs = session.run({**token_inputs(names, tokens, past), **(fixed or {})})
            return int(outputs["logits"][0, -1].argmax())

        return step

    return start


def inference_session(runtime: ModuleType, path: Path, threads: int = 1) -> Any:
    """`runtime` is onnxruntime or lanewise_onnx."""
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    return runtime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def handing_back(
    session: Any, fixed: Mapping[str, Array] | None = None, run: Callable[..., list[Array]] | None = None
) -> Decoder:
    """The usual script for an `InferenceSession`. `run` may stand in for its method of that name."""
    shapes = {arg.name: arg.shape for arg in session.get_inputs()}
    pasts = [arg.name.replace("present", "past_key_values") for arg in session.get_outputs()[1:]]
    head_size = 64  # genai's files leave it open. It is SmolLM2's and Whisper's.

    def start(max_tokens: int) -> Step:
        cache = {name: np.zeros((1, shapes[name][1], 0, head_size), np.float32) for name in pasts}

        def step(tokens: Sequence[int], past: int) -> int:
            feed = {**token_inputs(shapes, tokens, past), **(fixed or {}), **cache}
            logits, *presents = (run or session.run)(None, feed)
            cache.update((name, it) for name, it in zip(pasts, presents, strict=True) if it.size)
            return int(logits[0, -1].argmax())

        return step

    return start


def through_genai(path: Path, threads: int) -> Decoder:
    import onnxruntime_genai as genai

    genai.disable_telemetry_events()
    config = genai.Config(str(path.parent))
    config.overlay(json.dumps({"model": {"decoder": {"session_options": {"intra_op_num_threads": threads}}}}))
    model = genai.Model(config)

    def start(max_tokens: int) -> Step:
        settings = genai.GeneratorParams(model)
        settings.set_search_options(max_length=max_tokens, min_length=max_tokens, do_sample=False)
        generator = genai.Generator(model, settings)

        def step(tokens: Sequence[int], past: int) -> int:
            if not past:  # Afterwards it feeds itself.
                generator.append_tokens(np.array(tokens, np.int32))
            generator.generate_next_token()
            return int(generator.get_next_tokens()[0])

        return step

    return start
