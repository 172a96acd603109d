"""Every operator and abstract base by name, such as `operators.Conv`, and the types that they give.

`find` and `names` also know the custom operators.
"""

import typing as _typing

from lanewise._ir.op import Op as Op
from lanewise._ir.registry import find as find
from lanewise._ir.registry import names as names

if _typing.TYPE_CHECKING:
    from lanewise._operators import *  # noqa: F403
else:
    from lanewise import _operators

    __all__ = ["Op", "find", "names", *_operators._NAMES]

    def __dir__():
        return __all__

    def __getattr__(name):
        if name in _operators._NAMES:
            globals()[name] = getattr(_operators, name)
            return globals()[name]
        if not name[0].isupper() or (found := find(name)) is None:
            raise AttributeError(f"there is no operator called {name!r}")
        return found
