"""The life of a workload, from a stage of a lowered program to a plan. The executor then runs it."""

from __future__ import annotations

import itertools
import math

from lanewise._api.host import HOST
from lanewise._api.kernel import Call
from lanewise._api.memory import Operand, TensorHandleFactory
from lanewise._ir.value import Value
from lanewise._planning.aliases import gap_axes
from lanewise._planning.buffers import Connector, Transfer, Use, choose_factories
from lanewise._planning.cutting import cut
from lanewise._planning.islands import Island
from lanewise._planning.kernels import PlanKernels
from lanewise._planning.memory_map import MemoryMap
from lanewise._planning.output_copies import copy_outputs
from lanewise._planning.overwrites import overwritable_inputs
from lanewise._planning.plan import Holdings, IslandStep, KernelStep, Plan
from lanewise._planning.resources import Resources
from lanewise._planning.stages import Arguments, Stage
from lanewise._planning.transfers import Copy, Loan
from lanewise._planning.updates import Room, Updater
from lanewise._planning.weights import PlanWeights, accessors_of


def lay_out(stage: Stage, arguments: Arguments, resources: Resources) -> Plan:
    """A plan with its steps, which have yet to be linked into tasks."""
    workload = _Workload(resources, arguments)
    workload.validate_nodes(stage)
    workload.configure_tensors()
    try:
        while True:
            workload.configure_nodes()
            workload.allocate_constants()
            workload.prepare_tasks()
            if not workload.hand_over_refused_nodes():
                break
    finally:
        workload.release_constants()
    workload.allocate_tensors()
    return workload.list_steps()


class _Workload:
    def __init__(self, resources: Resources, arguments: Arguments) -> None:
        self._resources, self._arguments, self._tape = resources, arguments, arguments.tape
        self._limits = resources.folder.limits
        self._weights = PlanWeights(resources.weights)

    def validate_nodes(self, stage: Stage) -> None:
        """Check each node at its concrete shapes, and refuse what is too large before anything is made."""
        self._stage = stage
        self._cut = cut(stage, self._arguments, self._resources.folder, self._resources.backends)
        tensors = (v for node, *_ in self._cut.nodes for v in (*node.present_inputs, *node.outputs))
        for value in itertools.chain(tensors, self._cut.outputs):
            self._limits.check_tensor(value)
        self._kernels = PlanKernels(stage, self._cut, self._resources, self._tape)

    def configure_tensors(self) -> None:
        """Choose the kind of memory for each tensor. None has any yet."""
        self._factories = choose_factories(self._cut.nodes)

    def configure_nodes(self) -> None:
        """Make the kernels, and hear what they need."""
        works, self._late, self._roots = self._kernels.configure()
        inputs, outputs = self._cut.inputs, self._cut.outputs
        copies, self._outputs = copy_outputs(inputs, outputs, self._roots, self._resources.backends)
        self._works = [*works, *copies]

    def allocate_constants(self) -> None:
        """Fill each backend's memory with the constants that its kernels read as they are."""
        for work in self._works:
            for value in work.read_inputs():
                if value is not None and self._roots.get(value, value).is_constant:
                    self._constant(value, work.backend.factories[0])

    def prepare_tasks(self) -> None:
        """Let kernels pack their weights, and release each accessor's array after its last reader."""
        works = [*self._works, *(late.work for late in self._late if late.work)]
        self._leases = [work.lease for work in works if work.lease]
        last_readers = {accessor: work for work in works for accessor in accessors_of(work.node.inputs)}
        for work in works:
            self._kernels.prepare(work, self._weights)
            for accessor in self._weights.held.intersection(accessors_of(work.node.inputs)):
                if last_readers[accessor] is work:
                    accessor.release()

    def hand_over_refused_nodes(self) -> bool:
        """Give what a backend has refused at these shapes to the next ones. False if there is nothing."""
        return self._kernels.hand_over()

    def release_constants(self) -> None:
        while self._weights.held:
            self._weights.held.pop().release()

    def allocate_tensors(self) -> None:
        """Give every other tensor its place. The arenas themselves are acquired by each running call."""
        if self._tape is not None:
            self._tape.subject = None
        first = len(self._cut.inputs) + len(self._cut.outputs)
        registers_slot = first + len(self._resources.managers)
        connector = Connector(self._cut.inputs, self._roots, self._factories, registers_slot)
        connector.add(self._works)
        connector.deliver(self._outputs)
        self._dense_inputs = []
        for index, strides in self._arguments.strides.items():
            buffer = connector.inputs[index]
            if gap_axes(buffer.value.sizes, strides) <= buffer.gap_axes():
                buffer.strides = strides
            else:
                self._dense_inputs.append(index)
        self._rooms = self._update_state(connector)
        self._map = MemoryMap(connector.steps, self._resources.managers, first)
        self._overwritable = overwritable_inputs(self._map.steps, connector.inputs, self._outputs)
        self._arena_sizes = dict(enumerate(self._map.arena_sizes, first))
        output_bytes = sum(value.type.size_bytes for value in self._cut.outputs)
        self._size_bytes = sum(self._map.arena_sizes) + output_bytes
        self._limits.check("memory_bytes", self._size_bytes, "the memory for one run")

    def _update_state(self, connector: Connector) -> list[Room]:
        stage, outputs = self._stage, self._cut.outputs
        if not stage.pairs or self._cut.rest is not None:
            return []
        updater, first_slot = Updater(connector), len(self._cut.inputs)
        return [
            () if input in stage.keyed else updater.room(input, outputs[output], first_slot + output)
            for input, output in stage.pairs
        ]

    def list_steps(self) -> Plan:
        steps = [self._call(it) if isinstance(it, Use) else self._transfer(it) for it in self._map.steps]
        self.release_constants()
        loans = [step for step in steps if isinstance(step, Loan)]
        return Plan(
            steps=steps,
            tasks=(),
            outputs=[(value.sizes, value.dtype) for value in self._cut.outputs],
            arena_sizes=self._map.arena_sizes,
            size_bytes=self._size_bytes,
            loans=len(loans),
            output_alignment_bytes=math.lcm(*(it.target.factory.alignment_bytes for it in loans)),
            dense_inputs=self._dense_inputs,
            late=self._late,
            rest=self._cut.rest,
            carried=self._cut.carried,
            holdings=self._holdings(),
            rooms=self._rooms,
            overwritable=() if self._stage.pairs else self._overwritable,
            handovers=self._kernels.handovers,
        )

    def _holdings(self) -> Holdings:
        weights, nodes = self._weights, self._cut.nodes or [late.placed for late in self._late]
        first_node = self._stage.model_node(nodes[0].origin) if nodes else None
        return Holdings(
            [*weights.own.values()], self._leases, weights.answers, weights.new_blob_bytes, first_node
        )

    def _call(self, use: Use) -> KernelStep | IslandStep:
        work, operand = use.work, self._map.operand
        factory = work.backend.factories[0]
        inputs = [
            None if value is None else operand(value, buffer) if buffer else self._constant(value, factory)
            for value, buffer in zip(work.read_inputs(), use.inputs, strict=True)
        ]
        outputs = [operand(buffer.value, buffer) for buffer in use.outputs]
        if isinstance(work.node.op, Island):
            return IslandStep(
                self._resources.run_island, work.node.op.stage, [*filter(None, inputs), *outputs]
            )
        scratch = operand(use.scratch.value, use.scratch) if use.scratch else None
        return KernelStep(work, Call(work.kernel, tuple(inputs), tuple(outputs), scratch), self._arena_sizes)

    def _transfer(self, transfer: Transfer) -> Copy | Loan:
        kind, value, buffer, target = transfer
        source = self._map.operand(value, buffer) if buffer else self._constant(value, HOST)
        if kind == "copy":
            return Copy(source, self._map.operand(value, target))
        return Loan(source, self._map.operand(value, target), is_output=kind == "lend")

    def _constant(self, value: Value, factory: TensorHandleFactory) -> Operand:
        root = self._roots.get(value, value)
        return self._weights.plain(value if root is value else Value(value.type, "", root.constant), factory)
