"""Every operator by name, such as `operators.Conv`.

Each module here holds one family of operators, except for two that the families share: `checks` validates
operands and attributes, and `geometry` lays out sliding windows.
"""

from __future__ import annotations

import importlib
import pkgutil
from typing import TYPE_CHECKING

from lanewise._ir.op import Op as Op
from lanewise._ir.registry import find as find
from lanewise._ir.registry import names as names

if TYPE_CHECKING:
    from lanewise._operators.activation import *  # noqa: F403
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
    from lanewise._operators.recurrent import *  # noqa: F403
    from lanewise._operators.reduce import *  # noqa: F403
    from lanewise._operators.resize import *  # noqa: F403
    from lanewise._operators.sampling import *  # noqa: F403
    from lanewise._operators.selection import *  # noqa: F403
    from lanewise._operators.shape import *  # noqa: F403
    from lanewise._operators.spectral import *  # noqa: F403
    from lanewise._operators.structural import *  # noqa: F403
else:
    for _family in pkgutil.iter_modules(__path__):  # noqa: F405
        _members = vars(importlib.import_module(f"{__name__}.{_family.name}")).items()
        globals().update((name, it) for name, it in _members if isinstance(it, type) and issubclass(it, Op))

    def __getattr__(name: str) -> type[Op]:
        if not name[0].isupper() or (found := find(name)) is None:
            raise AttributeError(f"there is no operator called {name!r}")
        return found
