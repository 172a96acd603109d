"""The image functions that do more than pass their arguments to an operator."""

from __future__ import annotations
