"""Everything that Lanewise raises or warns of."""


class Error(Exception):
    """The base of every Lanewise error."""


class ModelError(Error, ValueError):
    """A model file or a graph is malformed, or is past a limit."""


class InputError(Error, ValueError):
    """An input, an output buffer or an option is not what was expected."""


class UnsupportedError(Error):
    """A model is valid, but nothing that is installed and selected can run it."""


class BackendError(Error):
    """A backend is unknown or unavailable, or its device failed."""


class StoppedError(Error):
    """A run was ended by its `Stop`."""

    def __str__(self) -> str:
        return super().__str__() or "the run was stopped"


class SymbolTypeError(ModelError, TypeError):
    """An operation that an array has was tried on a value in a graph."""


class SymbolAttributeError(ModelError, AttributeError):
    """A value in a graph has no such attribute. `hasattr`, `copy` and `pickle` rely on the second base."""


class FallbackWarning(UserWarning):
    """Heavy work landed on the reference backend although a faster one was asked for."""


for _public in (Error, ModelError, InputError, UnsupportedError, BackendError, StoppedError, FallbackWarning):
    _public.__module__ = "lanewise"


def out_of_memory(error: MemoryError) -> BackendError:
    return BackendError(f"out of memory: {error}" if str(error) else "out of memory")
