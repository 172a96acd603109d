"""What Windows does differently from Linux and macOS."""

import os
import stat
import sys
from collections.abc import Callable
from contextlib import suppress

if sys.platform == "win32":
    import threading

    import psutil

    WITHOUT_WAITING = os.O_BINARY  # Opening never waits there, but it would translate line ends.
    _seeking = threading.Lock()

    def physical_memory_bytes() -> int:
        return psutil.virtual_memory().total

    def open_file_limit() -> int:
        return 8192  # The C library's.

    def after_fork(in_child: Callable[[], None]) -> None:
        """No process is forked."""

    def read_into(descriptor: int, buffer: memoryview, offset: int) -> int:
        with _seeking, open(descriptor, "rb", buffering=0, closefd=False) as file:
            file.seek(offset)
            return file.readinto(buffer)

    def inherit_access(descriptor: int, existing: os.stat_result) -> None:
        """A new file takes its access from its folder."""

    def wait_again(descriptor: int) -> None:
        """Nothing to undo: WITHOUT_WAITING does not change how reads wait there."""

else:
    WITHOUT_WAITING = os.O_NONBLOCK
    """A flag of `os.open`. Opening a named pipe would otherwise wait for its other end."""

    def physical_memory_bytes() -> int:
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")

    def open_file_limit() -> int:
        return os.sysconf("SC_OPEN_MAX")

    def after_fork(in_child: Callable[[], None]) -> None:
        os.register_at_fork(after_in_child=in_child)

    def read_into(descriptor: int, buffer: memoryview, offset: int) -> int:
        """Returns how many bytes came. Threads may share the descriptor."""
        return os.preadv(descriptor, [buffer], offset)

    def inherit_access(descriptor: int, existing: os.stat_result) -> None:
        """Each part may be refused: only root gives files away, and some file systems have no modes."""
        for owner, group in (-1, existing.st_gid), (existing.st_uid, -1):
            with suppress(OSError):
                os.fchown(descriptor, owner, group)
        with suppress(OSError):
            os.fchmod(descriptor, stat.S_IMODE(existing.st_mode))

    def wait_again(descriptor: int) -> None:
        """Undoes WITHOUT_WAITING."""
        os.set_blocking(descriptor, True)
