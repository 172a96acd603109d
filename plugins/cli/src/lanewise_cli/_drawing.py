"""Turns an output into a picture: grey or colour pixels, or a mask with a colour for each class."""

import argparse
import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

import lanewise as lw
from lanewise.plugin import Array, TensorInfo
from lanewise_cli._pictures import MODES, has_channels_last, swap_red_and_blue
from lanewise_cli._report import format_shape, note

_PALETTE_FORMATS = {"BMP", "GIF", "PNG", "TIFF"}
_COLOUR_STEPS = (151, 89, 211)  # Odd, so that no two of 256 classes share a colour. Class 0 is black.


def picture_format(suffix: str) -> str | None:
    """Pillow's name for it. Pillow also lists suffixes that are not pictures', such as .h5 and .pdf."""
    format = Image.registered_extensions().get(suffix, "")
    return format if Image.MIME.get(format, "").startswith("image/") else None


def encode(
    name: str, output: Array, format: str, inputs: Sequence[TensorInfo], arguments: argparse.Namespace
) -> bytes:
    """The contents of a picture file."""
    subject = f"output {name!r} ({output.dtype}{format_shape(output.shape)})"
    try:
        image = _image(_by_pixel(output, inputs, arguments.layout), subject, bgr=arguments.bgr)
        if image.mode == "P" and format not in _PALETTE_FORMATS:
            image = image.convert("RGB")
        # Optimising a GIF would renumber its classes.
        image.save(contents := io.BytesIO(), format, optimize=False)
    except KeyError as error:
        raise lw.InputError(f"{format} pictures cannot be written; name a .png file") from error
    except (OSError, ValueError) as error:
        raise lw.InputError(
            f"cannot save {subject} as {format}: {error}; a .npz file holds anything"
        ) from error
    return contents.getvalue()


def _by_pixel(output: Array, inputs: Sequence[TensorInfo], layout: str | None) -> Array:
    """`output` as rows, columns and channels."""
    shape = output.shape
    if not output.size or len(shape) < 2 or any(size != 1 for size in shape[:-3]):
        raise ValueError("it is not one picture")
    if len(shape) == 2 or shape[:-2] == (1,):
        values = output.reshape(*shape[-2:], 1)
    else:
        values = output.reshape(shape[-3:])
        values = values if _is_channels_last(shape, inputs, layout) else values.transpose(1, 2, 0)
    if 1 in values.shape[:2]:
        raise ValueError("it is one row of numbers, not a picture")
    return values


def _is_channels_last(shape: Sequence[int], inputs: Sequence[TensorInfo], layout: str | None) -> bool:
    """A segmenter's scores have any number of channels, but the layout of the picture that it is given."""
    if layout:
        return layout == "nhwc"
    for each in (shape, *(info.shape or () for info in inputs)):
        if len(each) >= 3 and (is_last := has_channels_last(each)) is not None:
            return is_last
    raise ValueError("say where its channels are with --layout")


def _image(values: Array, subject: str, *, bgr: bool) -> Image.Image:
    if values.dtype.kind == "c" or np.isnan(values).any():
        raise ValueError("it holds NaN or complex numbers")
    if values.shape[2] not in MODES:
        note(f"drawing the best of {values.shape[2]} classes at each pixel of {subject}")
        values = values.argmax(axis=2, keepdims=True)
    levels = _levels(values, subject)
    if values.shape[2] > 1:
        return Image.fromarray(swap_red_and_blue(levels) if bgr else levels)
    image = Image.fromarray(levels[..., 0])
    if values.dtype.kind in "iu" and values.dtype != np.uint8:
        image.putpalette([index * step % 256 for index in range(256) for step in _COLOUR_STEPS])
    return image


def _levels(values: Array, subject: str) -> Array:
    """As uint8. Integers keep their values."""
    if values.dtype.kind in "iu":
        if values.min() < 0 or values.max() > 255:
            raise ValueError(f"its integers run from {values.min()} to {values.max()}, not within 0 to 255")
        return values.astype(np.uint8)
    real = values.astype(np.float64)
    if np.isinf(real).any():
        raise ValueError("it holds an infinity")
    if real.min() < 0 or real.max() > 1:
        black, white = real.min(), real.max()
        note(f"drawing {black:.6g} as black and {white:.6g} as white for {subject}")
        real = (real - black) / (white - black or 1)
    return np.asarray(np.rint(real * 255), np.uint8)
