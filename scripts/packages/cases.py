"""The packages that are tried, each with its program in `programs` and the files that the program takes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.corpus import fetch
from scripts.packages import files


class Case(NamedTuple):
    program: str
    requirements: tuple[str, ...]
    files: tuple[Callable[[], Path], ...] = ()
    is_light: bool = True
    tolerance: float = 1e-3  # As a share of the largest value in a result.


_OPENCV = "opencv-python-headless"
_ONNX_ASR = "onnx-asr==0.12.0"
_PIPER = "piper-tts==1.8.0"  # It also speaks for the packages that listen.
_OPTIMUM = ("optimum-onnx==0.1.0", "torch==2.13.0")  # It also exports Whisper.
_PORTRAIT = partial(fetch, "astronaut.png")

CASES = {
    "magika": Case("identify_files.py", ("magika==1.0.3",)),
    "nudenet": Case("detect_nudity.py", ("nudenet==3.4.2",), (_PORTRAIT,)),
    "fastembed": Case("embed_text.py", ("fastembed==0.10.0",), (files.minilm,)),
    "insightface": Case(
        "route_face_models.py",
        ("insightface==2.1", _OPENCV),
        (_PORTRAIT, files.face_detector, files.face_recognizer),
    ),
    "piper-tts": Case("speak_with_piper.py", (_PIPER,), (files.piper_voice,), tolerance=2e-3),
    "faster-whisper": Case("find_speech.py", ("faster-whisper==1.2.1", _PIPER), (files.speech,)),
    "openwakeword": Case(
        "hear_wake_word.py", ("openwakeword==0.6.0", _PIPER), (files.speech, files.wake_word_models)
    ),
    "onnx-asr-vad": Case("segment_speech.py", (_ONNX_ASR, _PIPER), (files.speech, files.silero)),
    "onnx-asr": Case(
        "transcribe.py",
        (_ONNX_ASR, _PIPER, *_OPTIMUM),
        (files.speech, files.whisper, files.silero),
        is_light=False,
    ),
    "optimum": Case(
        "run_transformers.py",
        (_PIPER, *_OPTIMUM),
        (files.speech, files.whisper, files.minilm),
        is_light=False,
    ),
    "kokoro-onnx": Case(
        "speak_with_kokoro.py",
        ("kokoro-onnx==0.6.1",),
        (files.kokoro, files.kokoro_voices),
        is_light=False,
        tolerance=0.1,
    ),
}
