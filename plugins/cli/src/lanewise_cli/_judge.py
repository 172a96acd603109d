"""The backends whose answers `lanewise check` takes to be right."""

import argparse
from collections.abc import Mapping

import lanewise as lw
from lanewise.plugin import Array, Network, Node, Op, Program
from lanewise_cli import _isolate, _options


class Judge:
    """A custom operator that the judges lack runs where it does in the model, and is taken on trust."""

    def __init__(self, arguments: argparse.Namespace, network: Network) -> None:
        self._network, self._judges = network, list(arguments.against)
        self._options = _options.compile_options(arguments)
        self._answers: dict[object, bool] = {}  # Of `can_run`, by operator and element types.

    def can_run(self, node: Node[Op]) -> bool:
        """False for a node that is, or holds, a custom operator that the judges cannot run."""
        if not any(map(_is_custom, Program((), (node,), ()).walk())):
            return True
        key = node.op, *(value.element for value in (*node.present_inputs, *node.outputs))
        if key not in self._answers:
            try:
                lw.compile(_isolate.alone(node), backends=self._judges, limits=self._options.get("limits"))
                self._answers[key] = True
            except lw.UnsupportedError:
                self._answers[key] = False
        return self._answers[key]

    def every_value(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        """The model's outputs, and those of each of its nodes, by name."""
        backends, options = self._judges, None
        if not all(map(self.can_run, self._network.program.nodes)):
            placed = lw.compile(self._network, **self._options).explain().nodes
            backends = [*backends, *dict.fromkeys(it.backend for it in placed if it.backend)]
            options = self._options.get("options")
        values: dict[str, Array] = {}
        for network in self._network, _isolate.with_every_output(self._network):
            model = lw.compile(
                network, backends=backends, options=options, limits=self._options.get("limits")
            )
            values |= model.run(inputs)
        return values


def _is_custom(node: Node[Op]) -> bool:
    return node.op.full_name != node.op.name  # Only a custom operator's has a domain.
