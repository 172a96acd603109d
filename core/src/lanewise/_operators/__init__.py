"""Every operator by name, such as `operators.Conv`. A family of them is imported on first use."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Iterator
from typing import TYPE_CHECKING

from lanewise._ir.op import REGISTRY, Op

if TYPE_CHECKING:
    from lanewise._operators.control import *  # noqa: F403
    from lanewise._operators.fused import *  # noqa: F403
    from lanewise._operators.structural import *  # noqa: F403

# Searched first, so that an ordinary network never pays for the rare families.
_COMMON_FAMILIES = ("elementwise", "shape", "convolution", "pooling", "matrix", "normalize")


def _families() -> Iterator[str]:
    yield from _COMMON_FAMILIES
    yield from (module.name for module in pkgutil.iter_modules(__path__))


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
