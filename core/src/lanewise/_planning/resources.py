"""What all of a model's plans share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from lanewise._api.memory import MemoryManager
from lanewise._backends import Backend
from lanewise._lowering.lowered import Lowered
from lanewise._passes.fold import Folder
from lanewise._planning.plan import RunStage
from lanewise._planning.weights import WeightStore


class Resources(NamedTuple):
    lowered: Lowered
    backends: Sequence[Backend]
    reference: Backend | None
    folder: Folder
    weights: WeightStore
    managers: Sequence[MemoryManager]
    run_island: RunStage
