"""Kernels on 8-bit quantised tensors."""
