"""Build the native backend with sanitisers, and run its tests on that build.

    python scripts/sanitize.py address,undefined       the kernel tests
    python scripts/sanitize.py thread                  the tests of the thread pool
    python scripts/sanitize.py address tests/neon -x   other arguments go to pytest

Needs gcc, and the cmake, ninja and cffi that `make dev` installs.
"""

import platform
import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parent.parent)

from scripts.platforms import staging
from scripts.platforms.tools import ROOT

TEMPLATE_TESTS = [f"tests/differential/test_templates_of_{name}.py" for name in ("graphs", "sizes")]
KERNEL_TESTS = (
    "-n",
    "2",
    "-m",
    "not opencl",
    "tests/neon",
    "tests/quant",
    "tests/vision",
    "tests/kit/test_kit_backends.py::TestNeon",
    *TEMPLATE_TESTS,
)
POOL_TESTS = ("-m", "threaded", "tests/neon", "tests/core", *TEMPLATE_TESTS)


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sanitizers, *arguments = sys.argv[1:]
    races = sanitizers == "thread"
    library = "libtsan.so" if races else "libasan.so"
    # Python itself is not instrumented, so the runtime has to be loaded ahead of it.
    runtime = subprocess.check_output(["gcc", f"-print-file-name={library}"], text=True).strip()
    name = sanitizers.replace(",", "-")
    flags = {
        "CMAKE_BUILD_TYPE": "",
        "CMAKE_C_FLAGS": "-O1",
        "LANEWISE_SANITIZE": sanitizers,
        "LANEWISE_WERROR": "OFF",  # Instrumented code sets off false warnings.
        "LANEWISE_LEFT_OUT": "avx512;scalar" if races else "",  # Every set shares its work out alike.
    }
    settings = {
        "LD_PRELOAD": f"{runtime}:libstdc++.so.6",  # Or it cannot pass on the exceptions within OpenCV.
        **staging.build_in_front(name, flags),
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1",  # Python frees little at exit.
        "TSAN_OPTIONS": "halt_on_error=1:die_after_fork=0",
    }
    # The sanitisers of gcc 12 need fixed addresses, which newer kernels randomise too widely.
    fixed_addresses = ["setarch", platform.machine(), "--addr-no-randomize"]
    tests = arguments or (POOL_TESTS if races else KERNEL_TESTS)
    python = [*fixed_addresses, "env", *(f"{key}={value}" for key, value in settings.items()), sys.executable]
    staging.check_in_front(python, name)
    return subprocess.run([*python, "-m", "pytest", "-q", "--capture=sys", *tests], cwd=ROOT).returncode


if __name__ == "__main__":
    sys.exit(main())
