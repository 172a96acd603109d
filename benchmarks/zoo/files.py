"""Finds the zoo's files, and exports those that are missing."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks import corpus
from benchmarks.inputs import Array
from benchmarks.timing import Options


def _square(side: int) -> tuple[int, ...]:
    return 1, 3, side, side


INPUT_SHAPES = {
    "efficientnet_b0": _square(224),
    "shufflenet_v2": _square(224),
    "resnext26": _square(160),
    "densenet": _square(160),
    "swin": _square(224),
    "yolov8n": _square(320),
    "yolov8n_nms": _square(320),
    "yolov8n_qdq": _square(320),
    "ssdlite": _square(320),
    "fasterrcnn_mbv3": _square(320),
    "rtdetr_r18": _square(320),
    "lraspp": _square(320),
    "deeplabv3_argmax": _square(320),
    "unet": _square(192),
    "unet_qdq": _square(192),
    "unet3d": (1, 1, 32, 32, 32),
    "superpoint": (1, 1, 480, 640),
    "raft_small": (1, 3, 128, 160),
}


def inputs_of(name: str, seed: int = 0) -> dict[str, Array]:
    """Noise, as the weights are random too. Optical flow takes two frames."""
    random, names = np.random.default_rng(seed), ("x", "x2") if name == "raft_small" else ("x",)
    return {each: random.random(INPUT_SHAPES[name], np.float32) for each in names}


def folder() -> Path:
    return Path(os.environ.get("LANEWISE_EXPORTS") or corpus.FOLDER) / "zoo"


def _python_with_torch() -> str | None:
    """This interpreter, the exports' own or the system's: `make bench` does not install PyTorch."""
    for python in filter(
        None, map(shutil.which, (sys.executable, folder().parent / "env/bin/python", "python3"))
    ):
        if not subprocess.run([python, "-c", "import onnx, torchvision"], capture_output=True).returncode:
            return str(python)
    return None


def paths(names: Sequence[str], options: Options) -> list[Path]:
    """The files that exist or can be made. The others are noted in `options.left_out`."""
    wanted = {name: folder() / f"{name}.onnx" for name in names}
    missing = [name for name, path in wanted.items() if not path.exists()]
    floats = {name.removesuffix("_qdq") for name in missing} - {path.stem for path in folder().glob("*.onnx")}
    reason = "no Python here has torchvision and onnx"
    if floats and (python := _python_with_torch()):
        subprocess.run([python, "-m", "benchmarks.zoo.networks", folder(), *floats], cwd=corpus.ROOT)
        reason = "the export failed"
    for name in missing:
        source = folder() / f"{name.removesuffix('_qdq')}.onnx"
        if not source.exists():
            options.left_out[name] = reason
        elif source != wanted[name]:
            from benchmarks.export import quantize_static

            quantize_static(
                source, (inputs_of(name, seed) for seed in (1, 2)), wanted[name], reduce_range=True
            )
    return [path for path in wanted.values() if path.exists()]
