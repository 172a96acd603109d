"""macOS on Apple silicon. Linux can compile and link the module, but cannot load it."""

import sys
from pathlib import Path

from scripts.platforms import staging
from scripts.platforms.tools import BUILD, conda_environment

from lanewise_neon._microkernels import MICROKERNELS

# Zig is a clang that carries Apple's C headers. It spells -march differently, and cannot link a bundle.
_COMPILER = r"""#!/bin/bash
set -- "${@/#-march=armv8-a/-mcpu=generic}"
set -- "${@/#-march=armv8.2-a/-mcpu=generic+v8_2a}"
set -- "${@/%+fp16/+fullfp16}"
exec "PYTHON" -m ziglang cc -target aarch64-macos.11.0 "${@/#-bundle/-shared}"
"""


def check() -> None:
    folder, version = BUILD / "macos", "{}.{}".format(*sys.version_info)
    headers = conda_environment(folder / "python", f"python={version}", platform="osx-arm64") / "include"
    compiler = folder / "cc"
    compiler.write_text(_COMPILER.replace("PYTHON", sys.executable))
    compiler.chmod(0o755)
    settings = {
        "CMAKE_SYSTEM_NAME": "Darwin",
        "CMAKE_SYSTEM_PROCESSOR": "arm64",
        "CMAKE_C_COMPILER": compiler,
        "CMAKE_C_COMPILER_LAUNCHER": "",  # Zig has a cache of its own.
        "Python_INCLUDE_DIR": headers / f"python{version}",
    }
    staging.build_kernels(folder / "objects", folder / "site", settings)
    _check_symbols(folder / "site/lanewise_neon/_native.so")


def _check_symbols(module: Path) -> None:
    tiles = [f"lw_tile_{row.format}_{row.suffix}" for row in MICROKERNELS if row.vec == "neon"]
    contents = module.read_bytes()
    missing = [name for name in (*tiles, "sysctlbyname") if f"_{name}\0".encode() not in contents]
    assert not missing, f"{module} lacks {', '.join(missing)}"
    print(f"It links, with {len(tiles)} NEON microkernels, and asks sysctl for the CPU's features.")
