"""Convolutions and pools: all that slides a window."""
