"""Run OpenCL tests on Rusticl, Mesa's driver, which is the one that mainline Linux has for Mali and Adreno.

Its compiler is stricter than PoCL's, and its CPU device has half precision, which PoCL lacks.

python -m scripts.rusticl                         the tests marked `rusticl`, as in CI
python -m scripts.rusticl tests/cl -m oclgrind    any arguments of pytest; these take a few minutes
"""

import platform
import sys
from pathlib import Path

from scripts.platforms import debian
from scripts.platforms.tools import BUILD, run, write_script

_MESA = BUILD / "mesa"
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_TESTS = ("tests/cl", "tests/models/test_tflite_models.py", "-m", "rusticl")

# Should Rusticl fail to load, PyPI's PoCL would take its place unnoticed.
_CHECK_AND_TEST = """
import sys, pytest, lanewise as lw
(device,) = (backend.device for backend in lw.backends() if backend.id == "cl")
print("OpenCL device:", device, flush=True)
assert "llvmpipe" in device and "rusticl" in device, "Rusticl did not load"
sys.exit(pytest.main(["-q", *sys.argv[1:]]))
"""


def _unpack() -> None:
    debian.unpack(_MESA, ["mesa-opencl-icd"], _ARCHITECTURES[platform.machine()], "trixie")
    (driver,) = _MESA.glob("usr/lib/*/libRusticlOpenCL.so.1")
    # The folder of OpenCL C's built-in functions is compiled in. A path of the same length replaces it, so
    # that nothing has to be installed in the system.
    driver.write_bytes(driver.read_bytes().replace(b"/usr/lib/clc/", b"build/libclc/"))
    (BUILD / "libclc").unlink(missing_ok=True)
    (BUILD / "libclc").symlink_to(_MESA / "usr/lib/clc")
    (_MESA / "rusticl.icd").write_text(f"{driver}\n")


def _write_python() -> Path:
    """This Python, on Mesa's own C library, which may be newer than the system's."""
    (libraries,) = _MESA.glob("usr/lib/*-linux-gnu")
    (loader,) = libraries.glob("ld-linux-*")
    (llvm,) = _MESA.glob("usr/lib/llvm-*/lib")
    (headers,) = llvm.glob("clang/??/include")
    settings = {
        "OCL_ICD_VENDORS": _MESA,
        "RUSTICL_ENABLE": "llvmpipe",
        "RUSTICL_FEATURES": "fp16",
        "LP_NUM_THREADS": 0,
        "MESA_SHADER_CACHE_DIR": _MESA / "cache",
        "PYOPENCL_BUILD_OPTIONS": f"-I{headers}",
    }
    command = ["env", *(f"{name}={value}" for name, value in settings.items()), loader]
    return write_script(_MESA / "python", *command, "--library-path", f"{libraries}:{llvm}", sys.executable)


def main() -> None:
    if not (_MESA / "rusticl.icd").exists():
        _unpack()
    run(_write_python(), "-c", _CHECK_AND_TEST, *(sys.argv[1:] or _TESTS))


if __name__ == "__main__":
    main()
