"""Picks the command, prints its report, and turns a user's mistake into one message."""

import argparse
import importlib
import json
import os
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version

import lanewise as lw
from lanewise_cli._report import Report, json_ready, note

# Each but `exec` is a module `_NAME` with `add_arguments(parser)` and `execute(arguments)`.
_COMMANDS = {
    "run": "run a model on pictures or arrays",
    "backends": "list the installed backends and their devices",
    "explain": "show where each node runs, and why",
    "bench": "measure latency, load time and memory",
    "check": "find the first node that departs from the reference backend",
    "compile": "save a compiled model, which starts faster, or convert a model to ONNX",
    "exec": "run a program that was written for ONNX Runtime or LiteRT",
}


def _choose_command(words: Sequence[str]) -> str:
    parser = argparse.ArgumentParser("lanewise", description="Run and inspect neural networks.")
    parser.add_argument("--version", action="version", version=f"lanewise {version('lanewise-core')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in _COMMANDS.items():
        commands.add_parser(name, help=summary)
    return str(parser.parse_args(words[:1] or ["--help"]).command)


def _execute(words: Sequence[str], owns_process: bool) -> int:
    name = _choose_command(words)
    if name == "exec":  # Its arguments and its output are the program's own.
        from lanewise_cli._exec import run_program

        return run_program(words[1:], owns_process=owns_process)
    # A parser of the command's own lets options stand between its files, which subparsers do not.
    command = importlib.import_module(f"lanewise_cli._{name}")
    parser = argparse.ArgumentParser(f"lanewise {name}", description=f"{_COMMANDS[name].capitalize()}.")
    command.add_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")
    arguments = parser.parse_intermixed_args(words[1:])
    report: Report = command.execute(arguments)
    print(json.dumps(json_ready(report.data), indent=2) if arguments.json else report.text, flush=True)
    return report.status


def dispatch(words: Sequence[str] | None) -> int:
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
            return _execute(sys.argv[1:] if words is None else words, owns_process=words is None)
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (lw.Error, OSError, MemoryError) as error:
        note(f"error: {error}")
        return 2
    except KeyboardInterrupt:
        return 130
