"""Time Lanewise beside its peers, and print Markdown tables. Models are fetched as they are needed.

python -m benchmarks --write                       everything, into the docs
python -m benchmarks suite -q -m resnet18 -p ort   one model beside one peer, in a few seconds
python -m benchmarks vision -q -m pixels,median    a group of image rows, and those with a word in their name
"""

import argparse
import pkgutil
import sys
import traceback

from benchmarks.report import publish
from benchmarks.runtimes import PEERS
from benchmarks.timing import Options

SECTIONS = {
    "suite": "speed:suite",
    "avx2": "speed:avx2",
    "others": "speed:others",
    "wild": "wild:measure",
    "zoo": "zoo.measure:measure",
    "sweep": "sweep.measure:measure",
    "scaling": "speed:scaling",
    "matmul": "kernels:matmul",
    "overhead": "kernels:overhead",
    "startup": "startup:startup",
    "cold": "startup:changing_shapes",
    "shapes": "shapes:new_shapes",
    "memory": "process:memory",
    "growth": "process:growth",
    "threads": "process:threads",
    "cores": "cores:measure",
    "genai": "language:genai",
    "decoders": "language:decoders",
    "lateness": "lateness:measure",
    "vision": "vision.cpu:measure",
    "faces": "vision.faces:measure",
}
ON_REQUEST = {
    "gpu": "gpu:measure",
    "gpu_vision": "vision.gpu:measure",
    "pipelines": "pipelines:measure",
    "instructions": "instructions:measure",
}
"""Sections that need hardware or tools that not every machine has."""


def words(text: str) -> tuple[str, ...]:
    return tuple(text.split(","))


def counts(text: str) -> tuple[int, ...]:
    return tuple(map(int, words(text)))


def main() -> int:
    known = SECTIONS | ON_REQUEST
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sections", nargs="*", help=", ".join(known))
    parser.add_argument("-m", "--models", type=words, default=(), help="such as resnet50,minilm_l6@16")
    parser.add_argument("-p", "--peers", type=words, default=(), help=",".join(PEERS))
    parser.add_argument("-t", "--threads", type=counts, help="for the suite (default: 1,2; 1 if quick)")
    parser.add_argument("-q", "--quick", action="store_true", help="fewer and shorter rounds")
    parser.add_argument("--write", action="store_true", help="put the tables and the chart into the docs")
    given = parser.parse_args()
    if unknown := {*given.sections} - {*known} or {*given.peers} - {*PEERS}:
        parser.error(f"no section or peer is called {', '.join(unknown)}")
    if given.write and (given.quick or given.models):
        parser.error("the docs take only whole, unhurried sections")
    threads = given.threads or ((1,) if given.quick else (1, 2))
    status = 0
    for section in given.sections or (["suite"] if given.models else SECTIONS):
        options = Options(given.models, given.peers, threads, given.quick, given.write)
        try:
            text = pkgutil.resolve_name(f"benchmarks.{known[section]}")(options)
        except Exception:  # The other sections are still worth having.
            traceback.print_exc()
            status = 1
            continue
        for reason in dict.fromkeys(options.left_out.values()):
            names = (f"`{name}`" for name, why in options.left_out.items() if why == reason)
            text += f"\n\nLeft out {', '.join(names)}, as {reason}."
        print(f"## {section}\n\n{text}\n", flush=True)
        if options.write:
            publish(section, text)
    return status


if __name__ == "__main__":
    sys.exit(main())
