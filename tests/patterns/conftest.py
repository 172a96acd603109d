from tests.graph_validation import valid_graphs  # noqa: F401
