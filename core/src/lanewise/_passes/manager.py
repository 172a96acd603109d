"""A pass is a named step from one program to the next. Core and each backend run a list of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Generic, NamedTuple, TypeVar

from lanewise._ir.graph import Program
from lanewise._passes.log import current_log

Context = TypeVar("Context", contravariant=True)


class Pass(NamedTuple, Generic[Context]):
    """`run` gets a program and what its list's passes share, such as a device. `explain` shows `name`."""

    name: str
    run: Callable[[Program, Context], Program]

    def __call__(self, program: Program, context: Context) -> Program:
        log = current_log()
        outer, start = log.running, len(log.rules)
        name = log.running = f"{outer}/{self.name}" if outer else self.name
        log.outcomes.setdefault(name, "unchanged")
        try:
            result = self.run(program, context)
        except Exception:
            log.outcomes[name] = "failed"
            del log.rules[start:]  # If compiling goes on, it does so without this pass's rewrites.
            raise
        finally:
            log.running = outer
        if result.nodes != program.nodes:
            log.outcomes[name] = "changed"
        return result


def run_passes(program: Program, passes: Iterable[Pass[Context]], context: Context) -> Program:
    """Give `program` to each pass in turn. Subgraphs are left to the caller."""
    log = current_log()
    start = len(log.rules)
    for each in passes:
        program = each(program, context)
    log.drop_stale_declines(start, program)
    return program
