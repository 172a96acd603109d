"""`python -m lanewise` is the `lanewise` command, which a distribution of its own provides."""

import sys
from importlib.metadata import entry_points

if __name__ == "__main__":
    for script in entry_points(group="console_scripts", name="lanewise"):
        sys.exit(script.load()())
    print("lanewise: the command line is not installed; install lanewise-cli", file=sys.stderr)
    sys.exit(2)
