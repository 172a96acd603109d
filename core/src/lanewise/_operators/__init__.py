"""Every operator by name, such as `operators.Conv`. A family of them is imported on first use."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Iterator
from typing import TYPE_CHECKING

from lanewise._ir.op import REGISTRY, Op

if TYPE_CHECKING:
    from lanewise._operators.activation import *  # noqa: F403
    from lanewise._operators.algebra import *  # noqa: F403
    from lanewise._operators.attention import *  # noqa: F403
    from lanewise._operators.bits import *  # noqa: F403
    from lanewise._operators.blocks import *  # noqa: F403
    from lanewise._operators.control import *  # noqa: F403
    from lanewise._operators.convolution import *  # noqa: F403
    from lanewise._operators.detection import *  # noqa: F403
    from lanewise._operators.elementwise import *  # noqa: F403
    from lanewise._operators.fused import *  # noqa: F403
    from lanewise._operators.geometry import *  # noqa: F403
    from lanewise._operators.image import *  # noqa: F403
    from lanewise._operators.image_color import *  # noqa: F403
    from lanewise._operators.image_corners import *  # noqa: F403
    from lanewise._operators.image_geometry import *  # noqa: F403
    from lanewise._operators.indexing import *  # noqa: F403
    from lanewise._operators.integer import *  # noqa: F403
    from lanewise._operators.matrix import *  # noqa: F403
    from lanewise._operators.movement import *  # noqa: F403
    from lanewise._operators.normalize import *  # noqa: F403
    from lanewise._operators.pooling import *  # noqa: F403
    from lanewise._operators.quantize import *  # noqa: F403
    from lanewise._operators.random import *  # noqa: F403
    from lanewise._operators.rare_activation import *  # noqa: F403
    from lanewise._operators.rare_normalize import *  # noqa: F403
    from lanewise._operators.rare_pooling import *  # noqa: F403
    from lanewise._operators.recurrent import *  # noqa: F403
    from lanewise._operators.reduce import *  # noqa: F403
    from lanewise._operators.resize import *  # noqa: F403
    from lanewise._operators.sampling import *  # noqa: F403
    from lanewise._operators.selection import *  # noqa: F403
    from lanewise._operators.shape import *  # noqa: F403
    from lanewise._operators.spectral import *  # noqa: F403
    from lanewise._operators.structural import *  # noqa: F403

# Searched first, so that an ordinary network never pays for the rare families.
_COMMON_FAMILIES = (
    "elementwise", "activation", "shape", "movement", "convolution", "pooling", "matrix", "normalize",
    "reduce", "indexing", "quantize", "integer", "resize", "attention", "control", "recurrent",
)  # fmt: skip


def _families() -> Iterator[str]:
    yield from _COMMON_FAMILIES
    yield from (module.name for module in pkgutil.iter_modules(__path__))  # noqa: F405


def find(name: str) -> type[Op] | None:
    """The operator called `name`: one of ours, or one that a loaded plugin defines."""
    for family in _families():
        if name in REGISTRY:
            break
        importlib.import_module(f"{__name__}.{family}")
    return REGISTRY.get(name)


def names() -> list[str]:
    """The name of every operator."""
    for family in _families():
        importlib.import_module(f"{__name__}.{family}")
    return sorted(REGISTRY)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> type[Op]:
        if not name[0].isupper() or (found := find(name)) is None:
            raise AttributeError(f"there is no operator called {name!r}")
        globals()[name] = found
        return found
