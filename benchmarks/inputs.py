"""Realistic inputs, since noise would hide the effects of saturation and of sparse activations."""

from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from PIL import Image, ImageDraw, ImageFont

Array: TypeAlias = NDArray[Any]


def photo_pixels(photo: Path, side: int, dtype: DTypeLike = np.uint8, crop: float = 0.875) -> Array:
    """The middle of a photo, NHWC. int8 is shifted by 128, and float32 lies in [0, 1]."""
    image = Image.open(photo).convert("RGB")
    (width, height), kept = image.size, min(image.size) * crop
    box = (width - kept) / 2, (height - kept) / 2, (width + kept) / 2, (height + kept) / 2
    pixels = np.array(image.resize((side, side), Image.Resampling.BICUBIC, box))[None]
    if dtype == np.float32:
        return (pixels / 255).astype(dtype)
    return (pixels.astype(int) + np.iinfo(np.dtype(dtype)).min).astype(dtype)


def photo_tensor(
    photo: Path,
    crop: float = 0.875,
    mean: ArrayLike = (0.485, 0.456, 0.406),
    std: ArrayLike = (0.229, 0.224, 0.225),
) -> Array:
    """A normalised 224x224 NCHW tensor."""
    normalised = (photo_pixels(photo, 224, crop=crop) / 255 - np.asarray(mean)) / np.asarray(std)
    return np.ascontiguousarray(normalised.transpose(0, 3, 1, 2), np.float32)


def photo_planes(photo: Path, height: int, width: int) -> Array:
    """A whole photo, stretched to these sides: NCHW, BGR, from 0 to 255."""
    pixels = np.asarray(Image.open(photo).convert("RGB").resize((width, height)))
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[None, ::-1], np.float32)


def page_of_text(height: int, width: int) -> Array:
    """Black lines of text on white, NCHW in [-1, 1]."""
    page = Image.new("RGB", (width, height), "white")
    lines = "\n".join(["The quick brown fox jumps over the lazy dog"] * (height // 48))
    ImageDraw.Draw(page).text((8, 6), lines, "black", ImageFont.load_default(30), spacing=20)
    return np.ascontiguousarray(np.asarray(page).transpose(2, 0, 1)[None] / 127.5 - 1, np.float32)


def page_with_table(side: int) -> Array:
    """A ruled table of numbers, NCHW in [-1, 1]."""
    page, (width, height) = Image.new("RGB", (side, side), "white"), (side * 3 // 13, side // 8)
    draw = ImageDraw.Draw(page)
    for row, column in np.ndindex(6, 4):
        x, y = 20 + width * column, 20 + height * row
        draw.rectangle((x, y, x + width, y + height), outline="black", width=2)
        draw.text((x + 15, y + 15), str(17 * row + 131 * column), "black", font_size=26)
    return np.ascontiguousarray(np.asarray(page).transpose(2, 0, 1)[None] / 127.5 - 1, np.float32)


def sentence(tokens: int) -> dict[str, Array]:
    """A BERT encoder's inputs."""
    ids = np.random.default_rng(tokens).integers(1000, 20000, (1, tokens))
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}


def audio_chunk() -> dict[str, Array]:
    """Silero VAD's inputs: 32 ms of a tone at 16 kHz, after 64 samples of context."""
    tone = 0.3 * np.sin(np.arange(576, dtype=np.float32) / 9)
    return {"input": tone[None], "state": np.zeros((2, 1, 128), np.float32), "sr": np.array(16000)}


def phonemes(count: int) -> dict[str, Array]:
    """A Piper voice's inputs, with its noise turned off."""
    ids = np.random.default_rng(count).integers(14, 60, (1, count))
    return {"input": ids, "input_lengths": np.array([count]), "scales": np.array([0, 1, 0], np.float32)}
