"""Backends that compile their nodes, as one for an NPU does. The reference does the arithmetic."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
from core_fakes import Factory, FakeBackend

import lanewise as lw
import lanewise_ref
from lanewise import plugin
from lanewise.plugin import Builder, Program, hookimpl


class Unit(plugin.Subgraph, domain="test", register=False):
    pass


@dataclass(frozen=True)
class Opaque(plugin.Op, domain="test", register=False):
    """It has no expansion, and keeps its constants inside."""

    body: Program

    def infer_elements(self, inputs):
        return [value.element for value in self.body.outputs]

    def infer_shapes(self, *inputs):
        return [value.type.shape for value in Builder().inline(self.body, inputs)]


def one_opaque_node(subgraph):
    builder = Builder(subgraph.nodes[0].name)
    return builder.program(subgraph.inputs, builder.add_all(Opaque(subgraph), subgraph.inputs))


def opaque_nodes(subgraph):
    """The values between these are new, so nothing links one of the nodes to its original."""
    builder, copies = Builder(), {}
    for node in subgraph.nodes:
        inputs = tuple(dict.fromkeys(it for it in node.present_inputs if not it.is_constant))
        op = Opaque(Program(inputs, (node,), node.outputs))
        made = builder.add_all(op, [copies.get(it, it) for it in inputs], name=node.name)
        copies.update(zip(node.outputs, made, strict=True))
    return builder.program(subgraph.inputs, [copies[it] for it in subgraph.outputs])


REWRITES = {
    "nodes": None,
    "fused": lambda it: plugin.fuse_epilogues(it, lambda node: True),
    "subgraph": Unit.wrap_all,
    "opaque": one_opaque_node,
    "opaque nodes": opaque_nodes,
}


def evaluate(program, arrays):
    known = dict(zip(program.inputs, arrays, strict=True))
    for node in program.nodes:
        inputs = [it and (it.array() if it.is_constant else known[it]) for it in node.inputs]
        if isinstance(node.op, Opaque):
            results = evaluate(node.op.body, inputs)
        else:
            results = lanewise_ref.lanewise_create_kernel(node=node).compute(inputs)
        known.update(zip(node.outputs, results, strict=False))
    return [known[it] for it in program.outputs]


def constants_of(program):
    for node in program.nodes:
        yield from (it for it in node.present_inputs if it.is_constant)
        yield from constants_of(node.op.body) if isinstance(node.op, Opaque) else ()


class CompiledKernel(plugin.SubgraphKernel):
    name = "blob"

    def __init__(self, backend, node):
        super().__init__(node)
        self.backend = backend
        self.shapes = [it.sizes for it in self.program.inputs]

    def configure(self):
        self.backend.check("configure", self.program)
        return super().configure()

    def prepare(self, weights):
        backend, program = self.backend, self.program
        backend.check("prepare", program)
        if backend.store == "compiled":
            blob = weights.compiled(program, backend.version, backend.compile)
        else:
            form = f"{backend.version} for {self.shapes}"
            packed = weights.packed([*constants_of(program)], form, lambda *_: backend.pack(program))
            with packed.handle(()).map("r") as array:
                blob = array.tobytes()
        assert blob == backend.blob_of(program), "it got another program's blob"

    def compute(self, inputs):
        return evaluate(self.program, [inputs[at] for at in range(len(inputs)) if at not in self._constants])

    def run(self, inputs, outputs, scratch):
        self.backend.ran.append(self.shapes)
        results = evaluate(self.program, [it.array for it in inputs if it is not None])
        for handle, result in zip(outputs, results, strict=True):
            handle.write(result)


class Compiler(FakeBackend):
    """At the step `refuses_in`, it refuses a program with a tensor of more than `room` elements."""

    def __init__(
        self,
        id="npu",
        takes=None,
        *,
        form="subgraph",
        store="compiled",
        refuses_in="compile",
        room=1e9,
        **info,
    ):
        super().__init__(id, takes, factories=[Factory(id)], rewrite=REWRITES[form], **info)
        self.store, self.refuses_in, self.room = store, refuses_in, room
        self.version, self.description, self.compiles = "sdk 1", "npu", 0

    def check(self, step, program):
        if step == self.refuses_in and any(np.prod(it.sizes) > self.room for it in program.inputs):
            raise lw.UnsupportedError(f"too large for {self.id}")

    def blob_of(self, program):
        nodes = [part for it in program.nodes for part in getattr(it.op, "body", program).nodes]
        contents = [it.array().tobytes()[:64] for it in constants_of(program)]
        facts = [self.version, [it.op.name for it in nodes], [it.sizes for it in program.inputs], contents]
        return repr(facts).encode().ljust(1000)

    def compile(self, program):
        self.compiles += 1
        self.check("compile", program)
        return self.blob_of(program)

    def pack(self, program):
        return np.frombuffer(self.compile(program), np.uint8)

    @hookimpl
    def lanewise_open_device(self):
        return SimpleNamespace(description=self.description)

    @hookimpl
    def lanewise_create_kernel(self, node):
        self.kernels += 1
        kernel = CompiledKernel(self, node)
        try:
            self.check("reason", kernel.program)
        except lw.UnsupportedError as error:
            return str(error)
        self.check("create", kernel.program)
        return kernel
