"""The stated limits. Each is above what real models need, and `limits=` raises it."""

from __future__ import annotations

import math
import sys
from collections.abc import Mapping
from dataclasses import fields

from lanewise._errors import InputError, ModelError
from lanewise._ir.record import Record
from lanewise._ir.value import Value
from lanewise._system import physical_memory_bytes


class Limits(Record):
    """The most that a model may have or use. An importer gets them as `limits`, and checks what it reads."""

    rank: int = 16
    nodes: int = 200_000
    nesting: int = 32
    loop_iterations: int = 1_000_000
    folding_bytes: int = 256 << 20  # A larger result is computed when the model runs.
    memory_bytes: int = min(physical_memory_bytes(), sys.maxsize)  # A 32-bit process reaches less.

    @classmethod
    def from_mapping(cls, raised: Mapping[str, int] | None) -> Limits:
        """The defaults, with the changes that a user gave as `limits=`."""
        known = [field.name for field in fields(cls)]
        for key, amount in (raised or {}).items():
            if key not in known:
                raise InputError(f"unknown limit {key!r}; the limits are {', '.join(known)}")
            if not isinstance(amount, int) or not 0 <= amount < 2**62:
                raise InputError(f"limit {key!r} must be a whole number below 2**62, not {amount!r}")
        return cls(**(raised or {}))

    def check(self, key: str, amount: int, subject: str) -> None:
        """Refuse `subject` if `amount` is past the limit called `key`."""
        allowed = getattr(self, key)
        if amount > allowed:
            raise ModelError(
                f"{subject} is past the {key} limit: {amount:,} where {allowed:,} is allowed; "
                f"raise it with limits={{{key!r}: ...}}"
            )

    def check_tensor(self, value: Value) -> None:
        """Refuse a tensor of too many axes or bytes. An empty one counts as its other sizes would."""
        shape = value.type.shape or ()
        size_bytes = value.dtype.itemsize * math.prod([dim for dim in shape if isinstance(dim, int) and dim])
        if len(shape) > self.rank or size_bytes > self.memory_bytes:
            self.check("rank", len(shape), f"tensor {value.name!r}")
            self.check("memory_bytes", size_bytes, f"tensor {value}")
