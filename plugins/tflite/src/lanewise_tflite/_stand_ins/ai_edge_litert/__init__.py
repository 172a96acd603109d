"""Lanewise, standing in for `ai_edge_litert`."""

__version__ = "2.4.1"
