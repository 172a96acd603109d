"""Importing this fills the table of recipes."""

from lanewise.testing._recipes import images, integer, layers, movement, pointwise, rare

__all__ = ["images", "integer", "layers", "movement", "pointwise", "rare"]
