"""Build for other platforms, and run tests there. With no names, it checks them all.

Needs the Debian packages that `.ci/run platforms` installs, micromamba, and the dependency group `platforms`.
"""

import argparse
import pkgutil
import subprocess
import sys
import time

CHECKS = {
    "clang": "clang:check_native",
    "clang-aarch64": "clang:check_aarch64",
    "old-compiler": "clang:check_old_compiler",
    "macos": "macos:check",
    "armhf": "armhf:check",
    "free-threaded": "free_threaded:check",
    "windows": "windows:check",
    "wheels": "wheels:build_all",
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m scripts.platforms", description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(CHECKS))
    names = parser.parse_args().names or CHECKS
    if unknown := {*names} - {*CHECKS}:
        parser.error(f"no check is called {', '.join(unknown)}")
    for name in names:
        start = time.monotonic()
        print(f"-- {name}", flush=True)
        try:
            pkgutil.resolve_name(f"scripts.platforms.{CHECKS[name]}")()
        except (subprocess.CalledProcessError, FileNotFoundError) as error:
            sys.exit(f"-- {name} failed: {error}")
        print(f"-- {name} passed in {time.monotonic() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
