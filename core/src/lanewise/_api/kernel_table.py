"""The table in which a backend states what it implements."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

from lanewise._ir.graph import Node
from lanewise._ir.op import Op
from lanewise._operators.fused import Fused, anchor_of

KernelT = TypeVar("KernelT")
_Decorated = TypeVar("_Decorated", bound=Callable[..., object])

Refuses: TypeAlias = Callable[[Node[Any], Any], str | None]
Fuses: TypeAlias = Callable[[Node[Fused], Any], bool]


class _Claim(NamedTuple):
    kernel: Any
    refuses: Refuses
    fuses: Fuses | None


def _takes_all(node: Node[Op], device: object) -> None:
    return None


class KernelTable(Generic[KernelT]):
    """Which of a backend's kernels takes a node. A kernel is any class or function that the backend likes."""

    def __init__(self, *, refuses: Refuses = _takes_all) -> None:
        """`refuses` serves the kernels that give none of their own."""
        self._usual_refuses = refuses
        # By rank, which has the kernel's name: an import that is cut short and run again claims only once.
        self._claims: dict[type[Op], dict[tuple[int, str, str], _Claim]] = {}
        self._ranked: dict[type[Op], list[_Claim]] = {}

    def implements(
        self,
        *op_types: type[Op],
        refuses: Refuses | None = None,
        fuses: Fuses | None = None,
        priority: int = 0,
    ) -> Callable[[_Decorated], _Decorated]:
        """Enter a kernel for some operators, or for all with a trait such as `Pointwise`.

        `refuses(node, device)` gives the reason why a node does not suit, or None. Of a `Fused` node it sees
        the anchor, and `fuses(node, device)` then says whether the kernel takes the whole. Where two kernels
        take a node, an operator's own goes before a trait's, and then the higher `priority` wins. A kernel
        replaces an earlier one of the same operator, name and priority.
        """

        def enter(kernel: _Decorated) -> _Decorated:
            claim = _Claim(kernel, refuses or self._usual_refuses, fuses)
            rank = -priority, kernel.__qualname__, kernel.__module__
            for op_type in op_types:
                self._claims.setdefault(op_type, {})[rank] = claim
            self._ranked = {}
            return kernel

        return enter

    def kernels_for(self, op_type: type[Op]) -> list[KernelT]:
        """Those that were entered for an operator, in the order in which they are asked."""
        return [claim.kernel for claim in self._claims_for(op_type)]

    def find(self, node: Node[Op], device: object = None) -> KernelT | str:
        """The kernel that takes `node`, or the reasons why none does."""
        anchor, reasons = anchor_of(node), []
        for kernel, refuses, fuses in self._claims_for(type(anchor.op)):
            reason = refuses(anchor, device)
            if reason is None and (anchor is node or (fuses and fuses(node, device))):  # type: ignore[arg-type]
                return kernel  # type: ignore[no-any-return]
            reasons.append(reason or "cannot fuse what follows it")
        return "; or ".join(dict.fromkeys(reasons)) or f"has no kernel for {anchor.op.name}"

    def refusal(self, node: Node[Op], device: object = None) -> str | None:
        """Why no kernel takes `node`, or None if one does."""
        found = self.find(node, device)
        return found if isinstance(found, str) else None

    def _claims_for(self, op_type: type[Op]) -> Sequence[_Claim]:
        ranked = self._ranked
        if op_type not in ranked:
            ranked[op_type] = [
                claim for kind in op_type._kinds for _, claim in sorted(self._claims.get(kind, {}).items())
            ]
        return ranked[op_type]
