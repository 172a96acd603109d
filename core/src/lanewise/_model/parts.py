"""Names a node that stands for several operators, in a few words however many they are."""

from __future__ import annotations

from collections import Counter

from lanewise._ir.op import Op

_MAX_LISTED = 6
_MAX_KINDS = 4


def summarize_parts(op: Op) -> str:
    """A few parts are listed, as in Conv+Add+Relu. Many are counted, the commonest first."""
    names = [part.name for part in op.parts()]
    if len(names) <= _MAX_LISTED:
        return "+".join(names)
    commonest = Counter(names).most_common(_MAX_KINDS)
    counts = [f"{count} {name}" for name, count in commonest]
    if others := len(names) - sum(count for _, count in commonest):
        counts.append(f"{others} more")
    return f"{len(names)} operators: {', '.join(counts)}"
