"""magika names the types of some files."""

import json
import sys
from pathlib import Path

import numpy as np
from magika import Magika

contents = [
    Path(__file__).read_bytes(),
    json.dumps({"squares": [{"of": n, "is": n * n} for n in range(50)]}).encode(),
    "\n".join(f"{n},{n * n},{n**3}" for n in range(100)).encode(),
    Path(sys.executable).read_bytes(),
]
found = list(map(Magika().identify_bytes, contents))
assert found[0].output.label == "python"
np.savez(sys.argv[1], labels=[str(it.output.label) for it in found], scores=[it.score for it in found])
