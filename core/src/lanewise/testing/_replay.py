"""Tells a vendor which graph failed, and how to run it again."""

from __future__ import annotations

import os
import shlex
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from lanewise._errors import Error
from lanewise._ir.graph import Program
from lanewise._ir.types import Array
from lanewise._ir.value import Value
from lanewise._model.compile import compile
from lanewise.testing._kit import Kit
from lanewise.testing._reference import network_of, reference


@contextmanager
def hinting(hint: str) -> Iterator[None]:
    """Adds `hint` to any error."""
    try:
        yield
    except Exception as error:
        error.add_note(hint)
        raise


@contextmanager
def noting(kit: Kit, program: Program, arrays: Mapping[Value, Array]) -> Iterator[None]:
    """Adds the graph to any error, and the commands that repeat it."""
    try:
        yield
    except Exception as error:
        error.add_note(f"\nThe graph, on {kit.backend.id}:\n{listing(program)}\n")
        if test := os.environ.get("PYTEST_CURRENT_TEST"):
            error.add_note(
                f"The draws are seeded, so this repeats it: pytest {shlex.quote(test.rpartition(' ')[0])}"
            )
        if files := _saved(program, arrays):
            words = ["lanewise", "check", *files, "--backends", f"{kit.backend.id},{reference().id}"]
            error.add_note(f"This runs the graph once, and node by node: {shlex.join(words)}")
        raise


def listing(program: Program) -> str:
    """One line for each input and each node."""
    made = (value for node in program.nodes for value in node.outputs)
    labels = {value: f"x{index}" for index, value in enumerate(program.inputs)}
    labels |= {value: f"v{index}" for index, value in enumerate(made)}

    def spelt(value: Value | None) -> str:
        if value is None:
            return "None"
        if value in labels:
            return labels[value]
        is_short = value.array().size <= 8 and not value.quantization
        return f"{value.array().tolist()}" if is_short else f"constant {value.type}"

    lines = [f"{labels[value]}: {value.type}" for value in program.inputs]
    for node in program.nodes:
        outputs = ", ".join(f"{labels[value]}: {value.type}" for value in node.outputs)
        lines.append(f"{outputs} = {node.op} of {', '.join(map(spelt, node.inputs))}")
    return "\n".join([*lines, f"returns {', '.join(map(spelt, program.outputs))}"])


def _saved(program: Program, arrays: Mapping[Value, Array]) -> list[str]:
    """The paths of the graph and its inputs, in a new temporary folder, unless it cannot be saved."""
    try:
        with warnings.catch_warnings(action="ignore"):
            model = compile(network_of(program), backends=[reference().id])
        folder = Path(tempfile.mkdtemp(prefix="lanewise-kit-"))
        model.save(folder / "model.lw", packed=False)
        inputs: dict[str, Any] = {value.name: arrays[value] for value in program.inputs}
        np.savez(folder / "inputs.npz", **inputs)
    except (Error, OSError):
        return []
    return [str(folder / "model.lw"), str(folder / "inputs.npz")]
