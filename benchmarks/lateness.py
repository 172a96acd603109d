"""How late a small model's results come while a decoder runs on another thread."""

import statistics
import threading
import time
from pathlib import Path

from benchmarks.corpus import fetch
from benchmarks.decoding import generate, through_session
from benchmarks.report import machine, table
from benchmarks.runtimes import OURS, RUNTIMES
from benchmarks.timing import Options, in_fresh_process
from benchmarks.workloads import Workload, workload

_CHUNK_SECONDS = 0.032
_PROMPT, _LATER_TOKENS = range(1000, 1032), 200


def _lateness_seconds(detector: Workload, decoder_path: Path | None, chunks: int) -> list[float]:
    detect, is_done = RUNTIMES[OURS].load(detector, 1), threading.Event()
    detect(detector.inputs)
    if decoder_path:
        decoder = through_session(decoder_path, 1)
        generate(decoder, _PROMPT, 4)

        def decode() -> None:
            while not is_done.is_set():
                generate(decoder, _PROMPT, _LATER_TOKENS)

        threading.Thread(target=decode).start()
    start, lateness = time.perf_counter(), []
    try:
        for due in (start + _CHUNK_SECONDS * (1 + chunk) for chunk in range(chunks)):
            time.sleep(max(due - time.perf_counter(), 0))
            detect(detector.inputs)
            lateness.append(time.perf_counter() - due)
    finally:
        is_done.set()
    return lateness


def measure(options: Options) -> str:
    detector, chunks = workload("silero_vad"), 30 if options.quick else 300
    rows = []
    for label, path in ("alone", None), ("beside the decoder", fetch("smollm2_q4") / "model.onnx"):
        lateness = in_fresh_process(_lateness_seconds, detector, path, chunks)
        rows.append([label, 1e3 * statistics.median(lateness), 1e3 * max(lateness)])
    return f"{table([f'lateness of {chunks} chunks, ms', 'median', 'worst'], rows)}\n\n{machine()}"
