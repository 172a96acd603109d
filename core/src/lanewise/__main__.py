"""`python -m lanewise` is the `lanewise` command, which a distribution of its own provides."""

import importlib.util
import pkgutil
import sys

if __name__ == "__main__":
    if importlib.util.find_spec("lanewise_cli") is None:
        print("lanewise: the command line is not installed; install lanewise-cli", file=sys.stderr)
        sys.exit(2)
    sys.exit(pkgutil.resolve_name("lanewise_cli:main")())
