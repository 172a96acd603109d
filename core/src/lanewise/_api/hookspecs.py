"""The hooks. Each plugin has a manager of its own, and no hook is called per inference."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import field
from typing import Any, Literal, Protocol

import pluggy

from lanewise._api.files import Fetcher, Importer
from lanewise._api.kernel import Call, Kernel, Task, TaskTemplate
from lanewise._api.loops import LoopDriver, LoopPlan
from lanewise._api.memory import MemoryManager, TensorHandleFactory
from lanewise._ir.graph import Node, Program
from lanewise._ir.op import Op
from lanewise._ir.record import Record
from lanewise._ir.tape import Replay, Tape

API_VERSION = 1
"""A plugin states the version that it was written for as `LANEWISE_API`."""

hookspec = pluggy.HookspecMarker("lanewise")
hookimpl = pluggy.HookimplMarker("lanewise")
"""Marks a function of a plugin as its answer to the hook of the same name. Others are never called."""


class BackendInfo(Record, kw_only=True):
    """What is known of a backend before its device is opened. `id` is its name in `backends=`."""

    id: str
    aliases: Collection[str] = ()
    priority: int = 0  # Higher comes first among the defaults.
    automatic: bool = True  # False: used only when asked for by name.
    reference: bool = False  # Folds constants, whatever backends were asked for.
    channels_last: bool | None = None  # The only layout in which it sees spatial operators; None for either.
    options: Collection[str] = ()  # The keys that `options={id: {...}}` may have.
    suggested_for: Collection[str] = ()
    """Words that users may try for it, such as "gpu". Unlike an alias, each is an error that names `id`."""


class Settings(Record, kw_only=True):
    """What a model was compiled with."""

    threads: int = 1
    precision: Literal["float32", "float16"] = "float32"
    options: Mapping[str, Any] = field(default_factory=dict)  # This backend's own.


class Device(Protocol):
    """Any object that `lanewise_open_device` returns. Later hooks get it as `device`."""

    @property
    def description(self) -> str:
        """What `lanewise backends` shows, such as the instruction set in use.

        A device may also have `details`, a dict of facts that JSON can hold, for `lanewise bench --report`.
        """


class Hooks:
    @hookspec(firstresult=True)
    def lanewise_backend(self) -> BackendInfo | None:
        """State the backend's static facts. Be quick: drivers belong in `lanewise_open_device`."""

    @hookspec(firstresult=True)
    def lanewise_open_device(self, settings: Settings) -> Device | str | None:
        """Return the `device` that later hooks receive, or say why there is none.

        Called once per model, so cache what is costly. Raise `InputError` for a bad option's value.
        """

    @hookspec(firstresult=True)
    def lanewise_supports(self, node: Node[Op], device: Any) -> bool | str | None:
        """Return True, which covers every size, or the reason why the backend cannot run `node`.

        Shapes may be symbolic, and an operator's `shape_inputs` may not be constants yet. Views, such as
        Reshape, need no support. After a refusal core offers the node's expansion, and a float16 node in
        float32, before it asks the next backend.
        """

    @hookspec(firstresult=True)
    def lanewise_create_kernel(self, node: Node[Op], device: Any) -> Kernel | str | None:
        """Return the kernel for a supported `node` at concrete shapes.

        Called for each new set of shapes. For an operator that has an expansion, as `Fused` has, return
        None to be asked for its parts instead.

        To refuse these shapes, return the reason or raise `UnsupportedError`. The node then goes to the next
        backend, for these shapes alone. The kernel's `configure` and `prepare` may raise that too.
        """

    @hookspec(firstresult=True)
    def lanewise_tensor_handle_factories(self, device: Any) -> Sequence[TensorHandleFactory] | None:
        """List the kinds of memory that the kernels work in, best first. The default is `[HOST]`."""

    @hookspec(firstresult=True)
    def lanewise_memory_managers(self, device: Any) -> Sequence[MemoryManager] | None:
        """List `Allocator`s, of which a user may choose one for the arenas in host memory.

        A plugin that is no backend may have this hook too, and its `device` is None. A backend may also list
        other managers, which acquire and release a block of one byte with each set of arenas.
        """

    @hookspec(firstresult=True)
    def lanewise_optimize_subgraph(self, subgraph: Program, device: Any) -> Program | None:
        """Rewrite a run of the backend's nodes, down to one node if it likes, or decline with None.

        The result keeps the inputs, and the number and types of the outputs. If this raises, the nodes go
        to the next backend. A node that is sized by data comes alone, and only to a backend with templates.
        """

    @hookspec(firstresult=True)
    def lanewise_link(self, calls: Sequence[Call], device: Any) -> Task | None:
        """Return one task for consecutive calls. The default runs each kernel in turn."""

    @hookspec(firstresult=True)
    def lanewise_link_template(self, calls: Sequence[Call], tape: Tape, device: Any) -> TaskTemplate | None:
        """`lanewise_link` for calls whose sizes, offsets and strides are traced on `tape`.

        A backend that has this hook gets traced sizes in `lanewise_create_kernel` too, and its kernels serve
        every shape that passes the tape's guards. A node that is `sized_by_data` then has None for its open
        sizes: return no kernel to be asked again for each shape.
        """

    @hookspec(firstresult=True)
    def lanewise_compile_tape(self, tape: Tape, device: Any) -> Replay | None:
        """Return a quicker form of `tape.replay`, or None."""

    @hookspec(firstresult=True)
    def lanewise_link_loop(self, plan: LoopPlan, device: Any) -> LoopDriver | None:
        """Return a function that runs many turns of a Loop or a Scan, or None to leave them to core.

        All the tasks in `plan` are from this backend's `lanewise_link_template`. Called again when the
        model has new templates.
        """

    @hookspec(firstresult=True)
    def lanewise_operators(self) -> Sequence[type[Op]] | None:
        """List new operators, which model files may then use by name."""

    @hookspec(firstresult=True)
    def lanewise_importers(self) -> Sequence[Importer | Fetcher] | None:
        """List file formats and URL schemes for `lanewise.load`. Import parsers when they are used."""
