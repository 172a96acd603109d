"""Debian's Python for another architecture, which runs under qemu."""

import fcntl
import os
import subprocess
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from scripts.platforms import debian, staging
from scripts.platforms.tools import BUILD, PYTEST, run, small_test_files, write_script

_NOTHING_SELECTED = 5  # A status of pytest.

# ONNX Runtime and LiteRT crash on an x86 /proc/cpuinfo. We read the auxiliary vector, which qemu sets.
_CPUINFO = """processor\t: {index}
Features\t: fp asimd
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x4
CPU part\t: 0xd0b
CPU revision\t: 1

"""


@dataclass(frozen=True)
class Guest:
    machine: str
    """As qemu and wheels name it."""
    architecture: str
    """As Debian names it."""
    root: Path
    suite: str | None = None
    packages: tuple[str, ...] = ()

    @property
    def python(self) -> Path:
        return self.root / "usr/bin/emulated-python"

    @property
    def version(self) -> str:
        return (self.root / "usr/bin/python3").readlink().name.removeprefix("python")

    @property
    def platform(self) -> str:
        """As uv names it. It knows no 32-bit Arm, for which only wheels of pure Python may be asked."""
        return "linux" if self.machine == "arm" else f"{self.machine}-manylinux_2_28"

    @property
    def site(self) -> Path:
        return self.root / "usr/lib/python3/dist-packages"

    @property
    def cmake_settings(self) -> dict[str, object]:
        """All but the compiler, to build a module for it."""
        return {
            "CMAKE_SYSTEM_NAME": "Linux",
            "CMAKE_SYSTEM_PROCESSOR": self.machine,
            "CMAKE_C_FLAGS": f"-idirafter {self.root}/usr/include",
            "Python_INCLUDE_DIR": self.root / f"usr/include/python{self.version}",
        }

    def prepare(self, wheels: set[str]) -> None:
        """Only what is missing is fetched."""
        self.root.mkdir(parents=True, exist_ok=True)
        with (self.root / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # Several checkouts may share one root.
            if not self.python.exists():
                self._unpack()
            staging.install_wheels(wheels, self.site, self.platform, self.version)

    def build(self, folder: Path, settings: Mapping[str, object]) -> Path:
        """Lays our packages out in `folder`, with kernels that CMake's `settings` build. Returns the site."""
        site = folder / "site"
        staging.stage_sources(staging.WITH_KERNELS, site)
        staging.build_kernels(folder / "objects", site, {**self.cmake_settings, **settings})
        return site

    def environment(self, cpu: str, site: Path) -> dict[str, str]:
        """The one in which `python` runs the packages in `site` as `cpu`."""
        return {**os.environ, "QEMU_CPU": cpu, "PYTHONPATH": str(site), "OPENBLAS_NUM_THREADS": "1"}

    def run_small_tests(self, cpu: str, site: Path, keywords: str = "") -> None:
        """Each file has a process of its own, so that all the cores work."""

        def passes(file: str) -> bool:
            command = [self.python, *PYTEST, "-m", "emulated and not opencl", "-k", keywords, file]
            result = subprocess.run(command, env=self.environment(cpu, site), capture_output=True, text=True)
            is_fine = result.returncode in (0, _NOTHING_SELECTED)
            shown = result.stdout.splitlines()[-1] if is_fine else result.stdout + result.stderr
            print(f"{Path(file).name}: {shown}", flush=True)
            return is_fine

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            assert all(list(pool.map(passes, small_test_files()))), f"tests failed on {cpu}"

    def _unpack(self) -> None:
        packages = ("python3", "libpython3-dev", "libstdc++6", *self.packages)
        debian.unpack(self.root, packages, self.architecture, self.suite)
        (self.root / "proc").mkdir(exist_ok=True)
        cores = range(os.cpu_count() or 1)
        (self.root / "proc/cpuinfo").write_text("".join(_CPUINFO.format(index=index) for index in cores))
        # Compiling the standard library under emulation would add seconds to the first runs.
        if self.version == "{}.{}".format(*sys.version_info):
            library = self.root / f"usr/lib/python{self.version}"
            run(sys.executable, "-m", "compileall", "-qq", "-x", "/test", library)
        # Installing Debian's BLAS would have put links to these on the loader's path.
        blas = [*self.root.glob("usr/lib/*/blas"), *self.root.glob("usr/lib/*/lapack")]
        loader = ["-L", self.root, "-E", f"LD_LIBRARY_PATH={os.pathsep.join(map(str, blas))}"]
        # `-0` makes this script the guest's sys.executable, so that the guest can start subprocesses.
        write_script(self.python, f"qemu-{self.machine}", *loader, "-0", "$0", self.root / "usr/bin/python3")


AARCH64 = Guest(
    "aarch64", "arm64", Path(os.environ.get("LANEWISE_SYSROOT", BUILD / "aarch64/sysroot")).resolve()
)
