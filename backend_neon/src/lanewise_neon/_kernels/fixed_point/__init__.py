"""Layers that round just as TFLite's fixed-point kernels do."""
