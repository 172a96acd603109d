"""The wild files, which come from other people's packages and from Keras, and inputs for them."""

from collections.abc import Sequence
from pathlib import Path
from subprocess import CalledProcessError

import numpy as np
from numpy.typing import DTypeLike

from benchmarks import inputs
from benchmarks.corpus import PHOTOS, SHARED, fetch
from benchmarks.inputs import Array
from benchmarks.origins import OutOfReachError
from benchmarks.timing import Options

LOOPS = (
    "keras_gru_stack_128.tflite", "keras_lstm_seq_100.tflite", "keras_lstm_stateful.tflite", "nakdimon.onnx",
    "micro_wake_word.tflite", "open_wake_word.tflite",
)  # fmt: skip
"""Those that were exported as loops, or that keep state in variables."""
FILES = (
    "birdnet.tflite", "captcha_dynq.onnx", "hand_recrop.tflite", "keras_mel_front_end.tflite",
    "keras_transformer_float.tflite", "keras_unet_16x8.tflite", "keras_unet_int8.tflite",
    "micro_conv_16x8.tflite", "micro_dtln_int8.tflite", "micro_keyword.tflite", "rivagan_decoder.onnx",
    "slanet.onnx", "swift_f0.onnx", "yunet.onnx", *LOOPS,
)  # fmt: skip

# Of the first input, where a file leaves sizes open. Any other open size is 1.
_SHAPES = {
    "captcha_dynq": (1, 1, 64, 192),
    "nakdimon": (1, 80),
    "rivagan_decoder": (1, 3, 1, 96, 96),
    "slanet": (1, 3, 488, 488),
    "swift_f0": (1, 32000),
    "yunet": (1, 3, 480, 640),
}
_SETTINGS = {"fmin": 50, "fmax": 2000, "sr": 16000}  # Inputs that are not data, by name.
_SHORTEST_SOUND = 1000  # An axis that is longer holds samples of sound.


def paths(names: Sequence[str], options: Options) -> list[Path]:
    """Those of the files that were asked for and can be had. The others are noted in `options.left_out`."""
    found = []
    for name in names:
        if options.models and Path(name).stem not in options.models:
            continue
        try:
            found.append(find(name))
        except OutOfReachError as error:
            options.left_out[Path(name).stem] = str(error)
        except CalledProcessError:
            options.left_out[Path(name).stem] = "pip could not download the package"
    return found


def find(name: str) -> Path:
    return _from_keras(name) if name.startswith("keras") else fetch(name)


def _from_keras(name: str) -> Path:
    path = SHARED / "models" / "wild" / name
    if not path.exists():
        raise OutOfReachError("only the shared folder has the Keras files")
    return path


def make_input(
    model: str, position: int, name: str, declared: Sequence[object], dtype: DTypeLike, seed: int = 0
) -> Array:
    """A photo, a tone with noise, or letters: whichever the input's shape and type suggest."""
    shape = tuple(int(size) if isinstance(size, int | np.integer) and size > 0 else 1 for size in declared)
    shape = shape if position else _SHAPES.get(model, shape)
    random, dtype = np.random.default_rng([seed, position]), np.dtype(dtype)
    if name in _SETTINGS:
        return np.array(_SETTINGS[name], dtype)
    if model == "nakdimon":
        return random.integers(1, 12, shape).astype(dtype)
    if model == "slanet":
        return inputs.page_with_table(shape[-1])
    photo = fetch(PHOTOS[(seed + 2) % len(PHOTOS)])
    if model == "yunet":
        return inputs.photo_planes(photo, *shape[2:])
    if dtype.kind in "iu":
        return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape).astype(dtype)
    if len(shape) == 4 and shape[3] == 3:
        return 2 * inputs.photo_pixels(photo, shape[1], np.float32, crop=random.uniform(0.5, 1)) - 1
    noise = 0.2 * random.standard_normal(shape)
    if max(shape, default=0) > _SHORTEST_SOUND:
        return (0.3 * noise + 0.4 * np.sin(0.17 * np.arange(noise.size)).reshape(shape)).astype(dtype)
    return noise.astype(dtype)
