"""Writes the CFFI module's source: `gen_ffi.py OUTPUT HEADER...`."""

import re
import sys
from graphlib import TopologicalSorter
from pathlib import Path

from cffi import FFI

_SOURCES = Path(__file__).with_name("csrc")


def main(output: str, *headers: str) -> None:
    texts = {
        Path(header).relative_to(_SOURCES).as_posix(): Path(header).read_text("utf-8") for header in headers
    }
    includes = {name: re.findall(r'#include "(.+)"', text) for name, text in texts.items()}
    order = list(TopologicalSorter(includes).static_order())
    ffi = FFI()
    ffi.cdef("\n".join(re.sub(r"(?m)^#(include|pragma).*", "", texts[name]) for name in order))
    ffi.cdef('extern "Python" bool check_signals(void);')  # See _signals.py.
    ffi.set_source("lanewise_neon._native", "".join(f'#include "{name}"\n' for name in order))
    ffi.emit_c_code(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
