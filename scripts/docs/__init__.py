"""Builds the manual as a site, with an API reference from the docstrings: `python -m scripts.docs`."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PUBLIC_MODULES = [
    "lanewise", "lanewise.ops", "lanewise.vision", "lanewise.plugin", "lanewise.plugin.operators",
    "lanewise.testing", "lanewise_onnx", "lanewise_tflite",
]  # fmt: skip
