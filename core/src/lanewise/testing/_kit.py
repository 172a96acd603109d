"""The backend under test: which nodes it claims, and how models are compiled for it."""

from __future__ import annotations

import random
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from lanewise import _backends, _discovery
from lanewise import _operators as ops
from lanewise._api.memory import MemoryManager
from lanewise._errors import FallbackWarning, ModelError
from lanewise._ir import registry
from lanewise._ir.graph import Node, Program
from lanewise._ir.op import Op
from lanewise._ir.value import Value
from lanewise._lowering.runs import REWRITE_FAILED
from lanewise._model.compile import Source, build
from lanewise._model.model import Model
from lanewise._model.options import Options
from lanewise.testing import _recipes  # noqa: F401  Importing the recipes registers them.
from lanewise.testing._cases import draw_node, first_operand, is_comparable
from lanewise.testing._draw import Draw
from lanewise.testing._own_cases import Case, node_of
from lanewise.testing._reference import Oracle, network_of, reference, variables
from lanewise.testing._tolerance import Tolerance

# What most networks are made of. Backends fuse a layer with the followers after it.
LAYERS = (ops.Conv, ops.Gemm, ops.MatMul, ops.Add, ops.ConvTranspose, ops.Mul)
FOLLOWERS = (
    ops.Relu, ops.Clip, ops.Add, ops.Mul, ops.LeakyRelu, ops.Sigmoid, ops.HardSwish, ops.Tanh, ops.PRelu,
)  # fmt: skip
COMMON = (
    *LAYERS, *FOLLOWERS, ops.MaxPool, ops.AveragePool, ops.GlobalAveragePool, ops.Concat, ops.Split, ops.Pad,
    ops.Transpose, ops.Resize, ops.ReduceMean, ops.Softmax, ops.Quantize, ops.Dequantize,
)  # fmt: skip

_DRAWS_TO_FIND_A_CLAIM = 60  # Even a type that is drawn one time in ten is then all but sure to come up.
_THREADS = 2


class Kit:
    """Operators go by the names that their tests have."""

    def __init__(
        self,
        backend: str,
        options: Mapping[str, Any] | None = None,
        tolerance: Tolerance | None = None,
        own_cases: Sequence[Case] = (),
        skipped: Collection[str] = (),
    ) -> None:
        self.tolerance, self.skipped = tolerance or Tolerance(), skipped
        self._name, self._options = backend, {backend: options} if options else {}
        self._own_cases: dict[str, list[Case]] = {}
        for case in own_cases:
            op = node_of(case, Draw(0)).op  # Refuses a case that is not valid.
            self._own_cases.setdefault(op.full_name if op.name in registry.BUILT_IN else op.name, []).append(
                case
            )
        self.oracle = Oracle({type(case.op): case.reference for case in own_cases if case.reference})
        _discovery.plugins()  # They may define operators.
        self._kinds: dict[str, list[bool]] = {}

    @cached_property
    def backend(self) -> _backends.Backend:
        settings = Options(threads=_THREADS, precision=self.tolerance.precision).settings()
        return _backends.select([self._name], settings, self._options)[0][0]

    @property
    def managers(self) -> list[MemoryManager]:
        return list(dict.fromkeys([*self.backend.managers, *(it.manager for it in self.backend.factories)]))

    @cached_property
    def claimed_operators(self) -> list[str]:
        return list(filter(self.claims_operator, sorted({*registry.names(), *self._own_cases})))

    @cached_property
    def operators(self) -> list[str]:
        """Those that are claimed and not skipped, in a seeded order: a plugin's own, the common, the rest."""
        names = [name for name in self.claimed_operators if name not in self.skipped]
        random.Random(0).shuffle(names)
        return sorted(names, key=lambda name: (name not in self._own_cases, not _is_common(name)))

    def claims_operator(self, name: str) -> bool:
        if name in self._own_cases or any(self.drawn_nodes(name, _DRAWS_TO_FIND_A_CLAIM)):
            return True
        # An accelerator may take so few kinds of quantised convolution that those draws miss them all.
        return _is_common(name) and any(self.nodes(name, quantized=True))

    def claims(self, node: Node[Op]) -> bool:
        """Whether the backend takes `node`, and the oracle can judge it."""
        return self.backend.refusal(node) is None and self.oracle.evaluator(node) is not None

    def new_draw(self, seed: str) -> Draw:
        return Draw(seed, self.backend.info.channels_last, fits_float16=self.tolerance.is_float16)

    def own_nodes(self, name: str) -> Iterator[tuple[Draw, Node[Op]]]:
        """The plugin's own cases, whether or not the backend claims them."""
        for index, case in enumerate(self._own_cases.get(name, ())):
            draw = self.new_draw(f"{name} own {index}")
            yield draw, node_of(case, draw)

    def drawn_nodes(
        self, name: str, draws: int, quantized: bool | None = None, seed: str = ""
    ) -> Iterator[tuple[Draw, Node[Op]]]:
        """The claimed nodes among so many draws. `quantized` says whether their first operand is to be."""
        op_type = _with_recipe(name)
        if op_type is None:
            return
        for index in range(draws):
            draw = self.new_draw(f"{name} {seed}{index}")
            element = draw.quantized(draw.one_of("int8", "uint8")) if quantized else None
            node = draw_node(draw, op_type, first_operand(draw, op_type, element))
            if node and quantized in (None, _is_quantized(node)) and self.claims(node):
                yield draw, node

    def nodes(self, name: str, quantized: bool, seed: str = "") -> Iterator[tuple[Draw, Node[Op]]]:
        """Claimed nodes of one kind: the plugin's own cases, and then drawn ones."""
        own = [it for it in self.own_nodes(name) if _is_quantized(it[1]) == quantized and self.claims(it[1])]
        yield from random.Random(seed).sample(own, len(own))
        draws = _DRAWS_TO_FIND_A_CLAIM * (3 if _is_common(name) else 1)
        yield from self.drawn_nodes(name, draws, quantized, seed)

    def kinds_of(self, name: str) -> list[bool]:
        """The values of `quantized` for which there are nodes."""
        if name not in self._kinds:
            self._kinds[name] = [kind for kind in (False, True) if any(self.nodes(name, kind))]
        return self._kinds[name]

    def node_on(self, x: Value, name: str, draw: Draw) -> Node[Op] | None:
        """A claimed node that reads `x`, or None if this draw gives none."""
        node, op_type = None, _with_recipe(name)
        if name in self._own_cases and (op_type is None or draw.flag()):
            with suppress(ModelError):
                node = node_of(draw.one_of(*self._own_cases[name]), draw, x)
        elif op_type:
            node = draw_node(draw, op_type, x)
        return node if node and x in node.inputs and self.claims(node) else None

    def compile(self, source: Program | Source) -> Model:
        """A model that runs on the backend, with the reference for whatever that refuses."""
        backends = list(dict.fromkeys([self.backend.id, reference().id]))
        options = Options(backends, _THREADS, self.tolerance.precision, self._options)
        with warnings.catch_warnings(action="ignore", category=FallbackWarning):
            model = build(network_of(source) if isinstance(source, Program) else source, options)
        # Users would get right answers from the next backend, and the vendor would never know.
        for placement in model._executor.resources.lowered.placements.values():
            reason = placement.refusals.get(self.backend.id, "")
            assert not reason.startswith(REWRITE_FAILED) or "UnsupportedError" in reason, reason
        return model


def _is_common(name: str) -> bool:
    return registry.BUILT_IN.get(name) in COMMON


def _with_recipe(name: str) -> type[Op] | None:
    op_type = registry.find(name)
    return op_type if op_type and is_comparable(op_type) else None


def _is_quantized(node: Node[Op]) -> bool:
    return any(value.quantization for value in variables(node))
