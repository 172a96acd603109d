"""The `lanewise` command. Every process that loads plugins imports this module, so it stays light."""

from collections.abc import Sequence

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, by default the process's own, and return its exit status."""
    from lanewise_cli._main import dispatch

    return dispatch(arguments)
