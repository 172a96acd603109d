import pytest
from tests.graph_validation import valid_graphs  # noqa: F401

from lanewise import _discovery


@pytest.fixture
def install(monkeypatch):
    """Adds plugins for the length of one test, and returns the first."""

    def install(*modules):
        added = [_discovery.load_plugin(module.id, lambda module=module: module) for module in modules]
        assert not any(plugin.failure for plugin in added), added
        found = [*_discovery.plugins(), *added]
        monkeypatch.setattr(_discovery, "plugins", lambda: found)
        return modules[0]

    return install
