"""The rows for LiteRT: operators that are cut out of real TFLite files, with the data that they meet."""

import copy
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from benchmarks.inputs import Array
from benchmarks.wild_files import make_input

_BUILTINS = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
_TYPES = {code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()}


class Cut(NamedTuple):
    """One use of an operator, after those that make its weights or its complex operands."""

    source: Path
    model: Any
    tensors: Sequence[Any]  # Of its subgraph.
    uses: Sequence[Any]
    data: dict[int, Array]  # For each of its inputs.

    @property
    def kind(self) -> str:
        last = self.uses[-1]
        operator = _name_of(self.model.operatorCodes[last.opcodeIndex])
        return f"{operator}, {_TYPES[self.tensors[last.outputs[0]].type]}"

    @property
    def inputs(self) -> dict[str, Array]:
        return {f"tensor_{index}": array for index, array in self.data.items()}

    def save(self, path: Path) -> None:
        kept = sorted(
            {index for it in self.uses for index in _present(it.inputs, it.outputs, it.intermediates)}
        )

        def renumbered(indices: Sequence[int] | None) -> list[int]:
            return [kept.index(index) if index >= 0 else -1 for index in ([] if indices is None else indices)]

        model, graph = schema.ModelT(), schema.SubGraphT()
        model.version, model.subgraphs, model.buffers = 3, [graph], [schema.BufferT()]
        model.operatorCodes = [self.model.operatorCodes[use.opcodeIndex] for use in self.uses]
        graph.tensors = [copy.copy(self.tensors[index]) for index in kept]
        for index, tensor in zip(kept, graph.tensors, strict=True):
            model.buffers.append(self.model.buffers[tensor.buffer])
            tensor.name, tensor.buffer, tensor.shapeSignature = (
                f"tensor_{index}",
                len(model.buffers) - 1,
                None,
            )
            if index in self.data:
                tensor.shape = list(self.data[index].shape)
        graph.operators = list(map(copy.copy, self.uses))
        for at, use in enumerate(graph.operators):
            use.inputs, use.outputs = renumbered(use.inputs), renumbered(use.outputs)
            use.opcodeIndex, use.intermediates = at, renumbered(use.intermediates)
        graph.inputs, graph.outputs = renumbered(list(self.data)), graph.operators[-1].outputs
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        path.write_bytes(builder.Output())


def _present(*lists: Sequence[int] | None) -> list[int]:
    return [int(index) for each in lists if each is not None for index in each if index >= 0]


def _name_of(code: Any) -> str:
    builtin = _BUILTINS[max(code.builtinCode, code.deprecatedBuiltinCode)]
    return str(code.customCode.decode()) if code.customCode else builtin


def operators_in(path: Path) -> set[str]:
    return set(map(_name_of, schema.ModelT.InitFromPackedBuf(path.read_bytes()).operatorCodes))


def _after_a_run(path: Path) -> Interpreter | None:
    """With every tensor's contents kept. None for a file with an operator that only a delegate runs."""
    resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(
        str(path), experimental_op_resolver_type=resolver, experimental_preserve_all_tensors=True
    )
    try:
        interpreter.allocate_tensors()
    except RuntimeError:
        return None
    for at, it in enumerate(interpreter.get_input_details()):
        interpreter.set_tensor(it["index"], make_input(path.stem, at, it["name"], it["shape"], it["dtype"]))
    interpreter.invoke()
    return interpreter


def _cuts(path: Path, left_out: Container[str]) -> Iterator[Cut]:
    model, interpreter = schema.ModelT.InitFromPackedBuf(path.read_bytes()), _after_a_run(path)

    def contents(graph: Any, index: int) -> Array:
        """LiteRT does not keep what is inside a loop, so that gets ones."""
        if interpreter and graph is model.subgraphs[0]:
            return np.asarray(interpreter.get_tensor(index))
        return np.ones(_present(graph.tensors[index].shape), _TYPES[graph.tensors[index].type])

    for graph in model.subgraphs:
        is_stored = [model.buffers[it.buffer].data is not None or it.isVariable for it in graph.tensors]
        makers: dict[int, list[Any]] = {}  # The uses behind each tensor at which no cut is made.
        for use in graph.operators or ():
            if _name_of(model.operatorCodes[use.opcodeIndex]) in left_out:
                continue
            earlier = (maker for index in _present(use.inputs) for maker in makers.get(index, ()))
            uses = [*dict.fromkeys(earlier), use]
            fed = [at for it in uses for at in _present(it.inputs) if not is_stored[at] and at not in makers]
            if not fed or graph.tensors[use.outputs[0]].type == schema.TensorType.COMPLEX64:
                makers.update(dict.fromkeys(_present(use.outputs), uses))
            else:
                yield Cut(path, model, graph.tensors, uses, {at: contents(graph, at) for at in fed})


def largest_uses(paths: Sequence[Path], left_out: Container[str]) -> list[Cut]:
    """For each operator and each type of its result, the use whose inputs have the most items."""
    largest: dict[str, Cut] = {}

    def items(cut: Cut) -> int:
        return sum(array.size for array in cut.data.values())

    for cut in (cut for path in paths for cut in _cuts(path, left_out)):
        largest[cut.kind] = max(largest.get(cut.kind, cut), cut, key=items)
    return [largest[kind] for kind in sorted(largest)]
