"""Build the native backend with sanitisers, and run its tests on that build.

    python scripts/sanitize.py address,undefined       the kernel tests
    python scripts/sanitize.py thread                  the tests of the thread pool
    python scripts/sanitize.py address tests/neon -x   other arguments go to pytest

Needs gcc, and the cmake, ninja and cffi that `make dev` installs.
"""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TEMPLATE_TESTS = [f"tests/differential/test_templates_of_{name}.py" for name in ("graphs", "sizes")]
KERNEL_TESTS = (
    "-n",
    "2",
    "-m",
    "not opencl",
    "tests/neon",
    "tests/quant",
    "tests/vision",
    "tests/kit",
    *TEMPLATE_TESTS,
)
POOL_TESTS = ("-m", "threaded", "tests/neon", "tests/core", *TEMPLATE_TESTS)
# An editable install has an import hook, which would win over PYTHONPATH.
DROP_EDITABLE_INSTALL = """import sys
sys.meta_path[:] = [finder for finder in sys.meta_path if "ScikitBuild" not in type(finder).__name__]
"""


def build(sanitizers: str) -> Path:
    """Returns a folder with a `lanewise_neon` package that goes before the installed one."""
    folder = ROOT / "build" / sanitizers.replace(",", "-")
    objects, site = folder / "objects", folder / "site"
    settings = {
        "CMAKE_C_FLAGS": "-O1",
        "LANEWISE_SANITIZE": sanitizers,
        "Python_EXECUTABLE": sys.executable,
    }
    defines = [f"-D{key}={value}" for key, value in settings.items()]
    shutil.rmtree(site, ignore_errors=True)
    shutil.copytree(ROOT / "backend_neon/src", site, ignore=shutil.ignore_patterns("*.so"))
    (site / "sitecustomize.py").write_text(DROP_EDITABLE_INSTALL)
    for command in (
        ["cmake", "-G", "Ninja", "-S", ROOT / "backend_neon", "-B", objects, *defines],
        ["cmake", "--build", objects, "--parallel", str(os.cpu_count())],
        ["cmake", "--install", objects, "--prefix", site],
    ):
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return site


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sanitizers, *arguments = sys.argv[1:]
    races = sanitizers == "thread"
    library = "libtsan.so" if races else "libasan.so"
    # Python itself is not instrumented, so the runtime has to be loaded ahead of it.
    runtime = subprocess.check_output(["gcc", f"-print-file-name={library}"], text=True).strip()
    settings = {
        "LD_PRELOAD": runtime,
        "PYTHONPATH": str(site := build(sanitizers)),
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1",  # Python frees little at exit.
        "TSAN_OPTIONS": "halt_on_error=1:die_after_fork=0",
        "OPENBLAS_NUM_THREADS": "1",
    }
    # The sanitisers of gcc 12 need fixed addresses, which newer kernels randomise too widely.
    fixed_addresses = ["setarch", platform.machine(), "--addr-no-randomize"]
    tests = arguments or (POOL_TESTS if races else KERNEL_TESTS)
    python = [*fixed_addresses, "env", *(f"{key}={value}" for key, value in settings.items()), sys.executable]
    loaded = subprocess.check_output(
        [*python, "-c", "import lanewise_neon._native as it; print(it.__file__)"]
    )
    if not os.fsdecode(loaded).startswith(str(site)):
        sys.exit(f"Python loaded {os.fsdecode(loaded).strip()}, not the build with sanitisers")
    return subprocess.run([*python, "-m", "pytest", "-q", "--capture=sys", *tests], cwd=ROOT).returncode


if __name__ == "__main__":
    sys.exit(main())
