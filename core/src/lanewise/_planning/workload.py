"""The life of a workload, from a stage of a lowered program to a plan. The executor then runs it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from lanewise._api.host import HOST
from lanewise._api.kernel import Call, Task
from lanewise._api.memory import MemoryManager, Operand, TensorHandleFactory
from lanewise._backends import Backend
from lanewise._errors import BackendError
from lanewise._ir.types import Array
from lanewise._ir.value import Value
from lanewise._lowering.lowered import Lowered
from lanewise._passes.fold import Folder
from lanewise._planning.buffers import Connector, Transfer, Use, choose_factories
from lanewise._planning.memory_map import MemoryMap
from lanewise._planning.plan import KernelStep, Late, Plan, Step
from lanewise._planning.stages import Stage, cut
from lanewise._planning.transfers import Copy, Loan
from lanewise._planning.weights import BackendWeights, PlanWeights, WeightStore, accessors_of
from lanewise._planning.work import Configurer, work_for


class Resources(NamedTuple):
    """What all of a model's plans share."""

    lowered: Lowered
    reference: Backend | None
    folder: Folder
    weights: WeightStore
    managers: Sequence[MemoryManager]


def make_plan(
    stage: Stage, arrays: Sequence[Array], strides: Mapping[int, tuple[int, ...]], resources: Resources
) -> Plan:
    """Plan `stage` for inputs like `arrays`. Those in `strides` are read in place, gaps and all."""
    workload = _Workload(resources)
    workload.validate_nodes(stage, arrays)
    workload.configure_tensors()
    workload.configure_nodes()
    try:
        workload.allocate_constants()
        workload.prepare_tasks()
    finally:
        workload.release_constants()
    workload.allocate_tensors(strides)
    return workload.link()


class _Workload:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._limits = resources.folder.limits
        self._weights = PlanWeights(resources.weights)

    def validate_nodes(self, stage: Stage, arrays: Sequence[Array]) -> None:
        """Check each node at its concrete shapes, and refuse what is too large before anything is made."""
        self._cut = cut(stage, arrays, self._resources.lowered, self._resources.folder)
        tensors = (v for node, *_ in self._cut.nodes for v in (*node.present_inputs, *node.outputs))
        for value in itertools.chain(tensors, self._cut.outputs):
            self._limits.check_tensor(value)

    def configure_tensors(self) -> None:
        """Choose the kind of memory for each tensor. None has any yet."""
        self._factories = choose_factories(self._cut.nodes)

    def configure_nodes(self) -> None:
        """Make the kernels, and hear what they need."""
        configurer = Configurer(self._resources.reference, self._resources.folder)
        self._works = list(configurer.configure(self._cut.nodes))
        self._roots = configurer.roots
        self._late = []
        for placed, positions in self._cut.late:
            work = None  # Core runs Loop and Scan itself.
            if not placed.node.op.bodies() and (work := work_for(placed)) is None:
                raise BackendError(f"backend {placed.backend.id!r} made no kernel for {placed.node}")
            self._late.append(Late(placed, work, positions))

    def allocate_constants(self) -> None:
        """Fill each backend's memory with the constants that its kernels read as they are."""
        for work in self._works:
            for value in work.read_inputs():
                if value is not None and self._roots.get(value, value).is_constant:
                    self._constant(value, work.backend.factories[0])

    def prepare_tasks(self) -> None:
        """Let kernels pack their weights, and release each accessor's array after its last reader."""
        works = [*self._works, *(late.work for late in self._late if late.work)]
        last_readers = {accessor: work for work in works for accessor in accessors_of(work.node.inputs)}
        for work in works:
            try:
                work.kernel.prepare(BackendWeights(self._weights, work.backend))
            except Exception as error:
                raise work.backend.blame(error, f"preparing {work.node}") from error
            for accessor in self._weights.held.intersection(accessors_of(work.node.inputs)):
                if last_readers[accessor] is work:
                    accessor.release()

    def release_constants(self) -> None:
        while self._weights.held:
            self._weights.held.pop().release()

    def allocate_tensors(self, strides: Mapping[int, tuple[int, ...]]) -> None:
        """Give every other tensor its place. The arenas themselves are acquired by each running call."""
        self._connector = connector = Connector(self._cut.inputs, self._roots, self._factories)
        for index, given in strides.items():
            connector.inputs[index].strides = given
        connector.add(self._works)
        connector.deliver(self._cut.outputs)
        first = len(self._cut.inputs) + len(self._cut.outputs)
        self._map = MemoryMap(connector.steps, self._resources.managers, first)
        self._arena_sizes = dict(enumerate(self._map.arena_sizes, first))
        output_bytes = sum(value.type.size_bytes for value in self._cut.outputs)
        self._size_bytes = sum(self._map.arena_sizes) + output_bytes
        self._limits.check("memory_bytes", self._size_bytes, "the memory for one run")

    def link(self) -> Plan:
        """Join each backend's consecutive kernels into one task."""
        steps = [self._call(it) if isinstance(it, Use) else self._transfer(it) for it in self._map.steps]
        self.release_constants()
        loans = [step for step in steps if isinstance(step, Loan)]
        return Plan(
            steps=steps,
            tasks=list(_linked(steps)),
            outputs=[(value.sizes, value.dtype) for value in self._cut.outputs],
            arena_sizes=self._map.arena_sizes,
            size_bytes=self._size_bytes,
            loans=len(loans),
            output_alignment_bytes=math.lcm(*(it.target.factory.alignment_bytes for it in loans)),
            input_gaps=[buffer.gap_axes() for buffer in self._connector.inputs],
            late=self._late,
            rest=self._cut.rest,
            carried=self._cut.carried,
            forms=list(self._weights.own.values()),
        )

    def _call(self, use: Use) -> KernelStep:
        work, operand = use.work, self._map.operand
        factory = work.backend.factories[0]
        inputs = [
            None if value is None else operand(value, buffer) if buffer else self._constant(value, factory)
            for value, buffer in zip(work.read_inputs(), use.inputs, strict=True)
        ]
        outputs = [operand(buffer.value, buffer) for buffer in use.outputs]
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


def _linked(steps: Sequence[Step]) -> Iterator[Task]:
    def backend_of(step: Step) -> Backend | None:
        return step.work.backend if isinstance(step, KernelStep) else None

    for backend, group in itertools.groupby(steps, backend_of):
        run = list(group)
        if backend is None:
            yield from (step for step in run if not isinstance(step, KernelStep))
            continue
        try:
            yield backend.link([step.call for step in run if isinstance(step, KernelStep)])
        except Exception as error:
            raise backend.blame(error, "linking its kernels") from error
