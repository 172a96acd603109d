import json

import pytest
from tests.graph_validation import valid_graphs  # noqa: F401

from lanewise_cli import main


@pytest.fixture
def lanewise(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and gives what it printed. Its notes are kept in `.notes`."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        try:
            code = main([str(word) for word in arguments])
        except SystemExit as stop:
            code = stop.code
        printed = capsys.readouterr()
        run.notes = printed.err
        assert (code or 0) == status, printed.err
        return (
            json.loads(printed.out) if "--json" in arguments else printed.err if status == 2 else printed.out
        )

    return run
