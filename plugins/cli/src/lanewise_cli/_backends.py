"""`lanewise backends`"""

import argparse

import lanewise as lw
from lanewise_cli._report import Report, table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none of its own."""


def execute(arguments: argparse.Namespace) -> Report:
    backends = lw.backends()
    rows = (
        [it.id, "yes" if it.available else "no", "; ".join(filter(None, (it.device, it.reason)))]
        for it in backends
    )
    data = [{key: getattr(it, key) for key in ("id", "available", "device", "reason")} for it in backends]
    return Report(table(["backend", "available", "device, or the reason"], rows), data)
