"""Every operator and abstract base by name, such as `operators.Conv`, and the types that they give.

`find` and `names` also know the custom operators.
"""

import typing as _typing

from lanewise._ir.op import Op as Op
from lanewise._ir.registry import find as find
from lanewise._ir.registry import names as names
from lanewise._operators import *  # noqa: F403

if not _typing.TYPE_CHECKING:  # A checker would take any name for granted.

    def __getattr__(name):
        if not name[0].isupper() or (found := find(name)) is None:
            raise AttributeError(f"there is no operator called {name!r}")
        return found
