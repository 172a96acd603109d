"""The options of one run."""

from __future__ import annotations

from dataclasses import dataclass, field

import lanewise as lw
from lanewise_onnx._drop_in.errors import MissingEntry


@dataclass(eq=False)
class RunOptions:
    """Setting `terminate`, from any thread, stops the runs with these options. The rest have no effect."""

    _stop: lw.Stop = field(default_factory=lw.Stop, init=False, repr=False, compare=False)
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    only_execute_path_to_fetches: bool = False
    terminate: bool = False
    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, value)
        if name == "terminate" and value:
            self._stop.set()
        elif name == "terminate":
            self._stop.clear()

    def add_run_config_entry(self, key: str, value: str) -> None:
        """Keep an entry, which has no effect."""
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        """The value that was added for `key`."""
        if key not in self._entries:
            raise MissingEntry(f"the options have no entry {key!r}")
        return self._entries[key]
