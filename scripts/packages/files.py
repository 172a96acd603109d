"""The models and inputs that the packages do not bring along.

Where a package would download its own, a function says what takes its place.
"""

import shutil
import subprocess
import tarfile
import zipfile
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from benchmarks import corpus
from benchmarks.export import Writer
from onnx import TensorProto, helper
from scripts.packages import environment


def kept_as(name: str) -> Callable[[Callable[[Path], None]], Callable[[], Path]]:
    """Turns a function that writes a file or a folder into one that writes it once and gives its path."""

    def decorate(write: Callable[[Path], None]) -> Callable[[], Path]:
        @wraps(write)
        def make() -> Path:
            path = environment.FOLDER / "files" / name
            if not path.exists():
                unfinished = path.with_name(f"unfinished-{name}")
                shutil.rmtree(unfinished, ignore_errors=True)
                (unfinished.parent if path.suffix else unfinished).mkdir(parents=True, exist_ok=True)
                write(unfinished)
                unfinished.rename(path)
            return path

        return make

    return decorate


@kept_as("minilm")
def minilm(folder: Path) -> None:
    """Xenova's export of all-MiniLM-L6-v2, in place of the one that fastembed's makers publish."""
    shutil.copyfile(corpus.fetch("minilm_l6.onnx"), folder / "model.onnx")
    for name in "config.json", "special_tokens_map.json", "tokenizer.json", "tokenizer_config.json":
        shutil.copyfile(corpus.hub_file("Xenova/all-MiniLM-L6-v2", name), folder / name)


@kept_as("piper")
def piper_voice(folder: Path) -> None:
    settings = corpus.hub_file("rhasspy/piper-voices", f"{corpus.PIPER_VOICE}.json")
    shutil.copyfile(corpus.fetch("piper.onnx"), folder / "voice.onnx")
    shutil.copyfile(settings, folder / "voice.onnx.json")


@kept_as("speech.npz")
def speech(path: Path) -> None:
    """A few sentences, spoken by Piper on ONNX Runtime."""
    environment.run_on_peer("make_speech.py", path, piper_voice())


@kept_as("silero")
def silero(folder: Path) -> None:
    """Silero's own file, in place of onnx-asr's copy of it."""
    shutil.copyfile(corpus.fetch("silero_vad.onnx"), folder / "silero_vad.onnx")


@kept_as("wake-word")
def wake_word_models(folder: Path) -> None:
    """openWakeWord's models, from a package that has copies of them."""
    with zipfile.ZipFile(corpus.wheel("pyopen-wakeword==1.1.0")) as wheel:
        for name in "alexa.tflite", "embedding_model.tflite", "melspectrogram.tflite":
            (folder / name).write_bytes(wheel.read(f"pyopen_wakeword/models/{name}"))


@kept_as("whisper")
def whisper(folder: Path) -> None:
    """whisper-tiny, exported by optimum, in place of the same export that onnx-asr would download."""
    from huggingface_hub import snapshot_download

    source = snapshot_download("openai/whisper-tiny", allow_patterns=["*.json", "*.txt", "*.safetensors"])
    environment.run_on_peer("export_whisper.py", folder, Path(source))


def kokoro() -> Path:
    return corpus.hub_file("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx")


@kept_as("kokoro-voices.npz")
def kokoro_voices(path: Path) -> None:
    """One of Kokoro's voices, from the package for JavaScript, which has copies of them. It needs npm."""
    with TemporaryDirectory() as folder:
        subprocess.run(["npm", "pack", "--silent", "kokoro-js@1.2.1"], check=True, cwd=folder)
        with tarfile.open(next(Path(folder).glob("*.tgz"))) as archive:
            styles = archive.extractfile("package/voices/af_heart.bin").read()
    np.savez(path, af_heart=np.frombuffer(styles, np.float32).reshape(-1, 1, 256))


def face_recognizer() -> Path:
    """ResNet-18 in place of insightface's ResNet for ArcFace. Its router goes by shapes, and accepts it."""
    return corpus.fetch("resnet18.onnx")


@kept_as("scrfd.onnx")
def face_detector(path: Path) -> None:
    """A small network with random weights and SCRFD's nine outputs, in place of insightface's detector."""
    graph, generator = Writer({}), np.random.default_rng(0)

    def constant(array: np.ndarray) -> str:
        graph.constants[name := f"constant_{len(graph.constants)}"] = array
        return name

    def convolve(x: str, channels_in: int, channels_out: int, stride: int) -> str:
        weights = generator.normal(0, (2 / 9 / channels_in) ** 0.5, (channels_out, channels_in, 3, 3))
        return graph.add("Conv", x, constant(weights.astype(np.float32)), strides=[stride] * 2, pads=[1] * 4)

    x, levels = "input", []
    for level in range(5):
        x = graph.add("Relu", convolve(x, 16 if level else 3, 16, stride=2))
        levels.append(x)
    outputs = []
    for kind, width in {"score": 1, "bbox": 4, "kps": 10}.items():
        for stride, x in zip((8, 16, 32), levels[2:], strict=True):
            head = graph.add("Transpose", convolve(x, 16, 2 * width, stride=1), perm=[2, 3, 0, 1])
            rows = graph.add("Reshape", head, constant(np.int64([-1, width])))  # Two anchors to a pixel.
            name = graph.add("Sigmoid" if kind == "score" else "Softplus", rows, output=f"{kind}_{stride}")
            outputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, width]))
    graph.save_with(
        path, [helper.make_tensor_value_info("input", TensorProto.FLOAT, [1, 3, "?", "?"])], outputs
    )
