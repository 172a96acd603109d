"""Lanewise, standing in for `tflite_runtime`."""

__version__ = "2.14.0"
