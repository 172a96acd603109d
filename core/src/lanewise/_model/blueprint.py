"""What a model was made from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from lanewise._backends import Backend
from lanewise._ir.graph import Network
from lanewise._ir.types import TensorInfo
from lanewise._model.options import Options


class Blueprint(NamedTuple):
    """Enough to make the model again elsewhere."""

    network: Network  # After the neutral passes.
    inputs: tuple[TensorInfo, ...]  # With the user's labels for their sizes.
    options: Options
    backends: Sequence[Backend]
