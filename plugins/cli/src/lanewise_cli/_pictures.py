"""Fits a picture of any ordinary kind to a model's input."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

import lanewise as lw
from lanewise.plugin import Array, Dim, TensorInfo
from lanewise_cli._quantized import quantize
from lanewise_cli._report import format_shape, note

MODES = {1: "L", 3: "RGB", 4: "RGBA"}
_IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class _Frame(NamedTuple):
    channels: int
    height: Dim
    width: Dim
    channels_last: bool


def read(path: Path, info: TensorInfo, arguments: argparse.Namespace) -> Array:
    image = _open(path)
    frame = _frame(info, arguments.layout)
    image = _in_mode(image, MODES[frame.channels])
    pixels = np.atleast_3d(_fitted(image, _size(image, frame), arguments.fit))
    if arguments.bgr and frame.channels > 1:
        pixels = swap_red_and_blue(pixels)
    values = _values(pixels, info, frame, arguments)
    values = values if frame.channels_last else values.transpose(2, 0, 1)
    rank = len(info.shape or ())
    return values.reshape(values.shape[:2] if rank == 2 else (1,) * (rank - 3) + values.shape)


def swap_red_and_blue(pixels: Array) -> Array:
    return pixels[..., [2, 1, 0, 3][: pixels.shape[-1]]]


def has_channels_last(shape: Sequence[Dim]) -> bool | None:
    """None where both ends of the last three axes could be a picture's channels, or neither."""
    first, last = shape[-3] in MODES, shape[-1] in MODES
    return None if first == last else last


def _open(path: Path) -> Image.Image:
    try:
        with Image.open(path) as image:
            return ImageOps.exif_transpose(image)
    except UnidentifiedImageError as error:
        raise lw.InputError(f"{str(path)!r} is not a picture, a .npy file or a .npz file") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise lw.InputError(f"cannot read the picture {str(path)!r}: {error}") from error


def _in_mode(image: Image.Image, mode: str) -> Image.Image:
    if image.mode[0] in "IF":  # Pillow's own conversion clips these at 255.
        pixels = np.asarray(image, np.float32)
        white = 65535 if image.mode[0] == "I" else 1 if pixels.max() <= 1 else 255
        image = Image.fromarray(np.rint(np.clip(pixels / white, 0, 1) * 255).astype(np.uint8))
    if image.has_transparency_data and mode != "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert(mode)


def _frame(info: TensorInfo, layout: str | None) -> _Frame:
    shape = info.shape or ()
    refusal = f"input {info.name!r} has shape {format_shape(info.shape)}, which does not take one picture"
    if len(shape) < 2 or any(isinstance(dim, int) and dim != 1 for dim in shape[:-3]):
        raise lw.InputError(refusal)
    if 0 in shape or (len(shape) == 2 and shape[0] == 1) or (len(shape) == 2 and info.dtype.kind == "i"):
        raise lw.InputError(refusal)
    first, middle, last = (*shape, 1) if len(shape) == 2 else shape[-3:]
    if layout is None and len(shape) > 2 and has_channels_last(shape) is None:
        raise lw.InputError(f"{refusal} in a plain way; say where its channels are with --layout")
    channels_last = len(shape) == 2 or (layout == "nhwc" if layout else last in MODES)
    channels, height, width = (last, first, middle) if channels_last else (first, middle, last)
    if isinstance(channels, int) and channels not in MODES:
        raise lw.InputError(f"{refusal}: a picture has 1, 3 or 4 channels, not {channels}")
    return _Frame(channels if isinstance(channels, int) else 3, height, width, channels_last)


def _size(image: Image.Image, frame: _Frame) -> tuple[int, int]:
    """Width and height. A side that the model leaves open keeps the picture's proportions."""
    sides = (frame.width, image.width), (frame.height, image.height)
    scale = next((wanted / own for wanted, own in sides if isinstance(wanted, int)), 1.0)
    width, height = (
        wanted if isinstance(wanted, int) else max(1, round(own * scale)) for wanted, own in sides
    )
    return width, height


def _fitted(image: Image.Image, size: tuple[int, int], fit: str) -> Array:
    if fit == "letterbox":  # The library's own, so that `unletterbox` takes results back to the picture.
        return np.asarray(lw.vision.letterbox(np.asarray(image), size[::-1]))
    resize = ImageOps.fit if fit == "crop" else Image.Image.resize
    return np.asarray(resize(image, size, Image.Resampling.BICUBIC))


def _values(pixels: Array, info: TensorInfo, frame: _Frame, arguments: argparse.Namespace) -> Array:
    mean, std = arguments.mean, arguments.std
    if mean is None and std is None:
        if info.dtype.kind in "iu" and (info.dtype.itemsize == 1 or info.quantization is None):
            return (pixels.astype(np.int16) - (128 if info.dtype == np.int8 else 0)).astype(info.dtype)
        mean, std = _usual_normalisation(frame)
        spelt = (",".join(map(str, numbers)) for numbers in (mean, std))
        note("assuming --mean {} --std {} for input {!r}".format(*spelt, info.name))
    elif info.dtype.kind != "f" and info.quantization is None:
        raise lw.InputError(f"input {info.name!r} takes plain {info.dtype} pixels, so no --mean or --std")
    real = _normalised(pixels, mean or (0.0,), std or (1.0,))
    return real.astype(info.dtype) if info.quantization is None else quantize(real, info.quantization)


def _usual_normalisation(frame: _Frame) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """PyTorch's models are channels-first and expect ImageNet's figures; TensorFlow's expect -1 to 1."""
    if frame.channels != 3:
        return (0,), (1,)
    return ((0.5,), (0.5,)) if frame.channels_last else _IMAGENET


def _normalised(pixels: Array, mean: tuple[float, ...], std: tuple[float, ...]) -> Array:
    channels = pixels.shape[-1]
    if {len(mean), len(std)} - {1, channels}:
        raise lw.InputError(f"--mean and --std take one number, or one for each of the {channels} channels")
    if 0 in std:
        raise lw.InputError("--std cannot be 0")
    scaled = pixels if max(*mean, *std) > 1 else pixels / 255
    return np.asarray((scaled - np.array(mean)) / np.array(std))
