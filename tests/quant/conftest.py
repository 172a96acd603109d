from tests.neon.conftest import isa  # noqa: F401
