"""The NEON kernels' hot loops in llvm-mca's models of Arm's pipelines. These are no times on Arm hardware.

Needs Debian's llvm-19 and gcc-aarch64-linux-gnu.
"""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import NamedTuple

from benchmarks.report import table
from benchmarks.timing import Options
from lanewise_neon._microkernels import MICROKERNELS, Microkernel

_SOURCES = Path(__file__).resolve().parent.parent / "backend_neon/csrc"
_CORES = {  # With their features.
    "cortex-a53": {"neon", "a53"},
    "cortex-a55": {"neon", "dot", "fp16", "a55"},
    "cortex-a72": {"neon"},
    "neoverse-n1": {"neon", "dot", "fp16"},
    "neoverse-v1": {"neon", "dot", "fp16", "i8mm"},
}
_ROWS = {(row.format, row.name): row for row in reversed(MICROKERNELS) if row.vec == "neon"}
_MULTIPLIES = ("fmla", "smlal", "sdot", "smmla")
_WINDOWS = [(3, 1), (3, 2), (5, 1), (5, 2), (7, 1)]  # Sizes and strides of depthwise convolutions.
_AROUND_SMALL_SUMS = r"ldp|fsub|fmul|fadd|trn1\s+v\d+\.8h|sqxtn|str"  # Starting, requantising and storing.
_ITERATIONS = 200

Code = dict[int, str]
"""A function's instructions, by their addresses."""


class Loop(NamedTuple):
    """The innermost loop with the most multiplications, in a source as a row of the table compiles it."""

    title: str
    row: Microkernel
    source: str
    function: str = ""  # Empty for any.
    left_out: str = ""  # A pattern of the instructions that are not counted.


def _loops() -> Iterator[Loop]:
    for row in sorted(_ROWS.values(), key=lambda row: row.format):
        function = "stretch_4" if row.format == "fp16" else ""  # Narrower panels have as many multiplies.
        yield Loop(f"{row.format} tile, {row.name}", row, f"micro/{row.source}", function)
    yield from _float_depthwise_loops()
    yield from _int8_depthwise_loops()


def _float_depthwise_loops() -> Iterator[Loop]:
    row, source = _ROWS["f32", "neon"], "kernels/conv/depthwise.c"
    for size, stride in _WINDOWS:
        title, window = f"f32 depthwise {size}x{size} by {stride}", f"{size}_by_{stride}"
        if stride == 2:
            yield Loop(title, row, source, f"inside_{window}")
            yield Loop(f"{title}, for the A55", _ROWS["f32", "neon-a55-row"], source, f"mixed_{window}")
            title += ", at padding"
        yield Loop(title, row, source, f"depthwise_{window}")


def _int8_depthwise_loops() -> Iterator[Loop]:
    row = _ROWS["i8", "neon-dot"]
    for size, stride in _WINDOWS:
        title = f"i8 depthwise {size}x{size} by {stride}"
        if size == 3:
            whole = Loop(f"{title}, whole", row, "kernels/conv/depthwise_3x3_i8.c", f"small_3x3_by_{stride}")
            yield whole
            yield whole._replace(title=f"{title}, summing only", left_out=_AROUND_SMALL_SUMS)
        else:
            yield Loop(title, row, "kernels/conv/depthwise_large_i8.c", f"large_{size}_by_{stride}")


@cache
def _functions(source: Path, row: Microkernel) -> dict[str, Code]:
    """Compiles one file with the flags that `csrc/CMakeLists.txt` gives it for a row."""
    features = re.findall(r'FEATURE\(ARM, "(\w+)", "(.*?)"', (_SOURCES / "micro/table.c").read_text())
    machine = " ".join(flags for name, flags in features if name in row.needs).replace(" +", "+").split()
    macros = [
        "ISA_NEON",
        f"ISA_SUFFIX={row.suffix}",
        "BASE_SUFFIX=neon",
        *(f"HAS_{it.upper()}" for it in row.needs),
    ]
    macros += [f"GEMM_MR={row.rows}", f"GEMM_NV={row.vectors}", f"GEMM_KR={row.depth}"]
    flags = ["-O3", "-std=gnu11", "-fPIC", "-fvisibility=hidden", "-ffp-contract=off", "-fno-math-errno"]
    flags += ["-fno-strict-aliasing", f"-I{_SOURCES}", *machine, *(f"-D{macro}" for macro in macros)]
    with tempfile.NamedTemporaryFile() as file:
        subprocess.run(["aarch64-linux-gnu-gcc", *flags, "-c", source, "-o", file.name], check=True)
        listing = subprocess.check_output(
            ["llvm-objdump-19", "-d", "--no-show-raw-insn", file.name], text=True
        )
    return {
        name: {int(at, 16): text.strip() for at, text in re.findall(r"^ +([0-9a-f]+):([^/\n]+)", body, re.M)}
        for name, body in re.findall(r"<([^>]+)>:\n((?:.+\n)+)", listing)
    }


def _innermost_loops(code: Code) -> Iterator[list[str]]:
    """A loop may have conditional branches forward, such as for padding. They count as not taken."""
    targets = {at: int(found[1], 16) for at, text in code.items() if (found := re.search(r"0x(\w+) <", text))}
    backward = {at: target for at, target in targets.items() if target < at and target in code}
    breaks = {*backward, *(at for at, text in code.items() if text.split()[0] in ("b", "bl", "ret"))}
    for end, start in backward.items():
        if not any(start <= at < end for at in breaks):
            yield [re.sub(r"0x\w+ <.*", ".", code[at]) for at in range(start, end + 4, 4)]


def _multiplies(body: list[str]) -> list[str]:
    return [line for line in body if line.startswith(_MULTIPLIES)]


def _body_of(loop: Loop) -> list[str]:
    functions = _functions(_SOURCES / loop.source, loop.row)
    searched = [functions[loop.function]] if loop.function else functions.values()
    bodies = (body for code in searched for body in _innermost_loops(code))
    body = max(bodies, key=lambda it: len(_multiplies(it)))
    return [line for line in body if not (loop.left_out and re.match(loop.left_out, line))]


def _cycles(body: list[str], core: str, iterations: int = _ITERATIONS) -> float:
    command = ["llvm-mca-19", "-mtriple=aarch64", f"-mcpu={core}", f"-iterations={iterations}"]
    views = ["-instruction-info=false", "-resource-pressure=false"]
    report = subprocess.check_output([*command, *views], input="\n".join(body), text=True)
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / iterations


def _limit(body: list[str], core: str) -> float:
    """The cycles of the same multiplications alone, with enough sums that none waits for another."""
    sums = 30
    alone = [re.sub(r"v\d+", "v0", line) for line in _multiplies(body)] * sums
    independent = [line.replace("v0", f"v{1 + at % sums}", 1) for at, line in enumerate(alone)]
    return _cycles(independent, core, _ITERATIONS // 10) / sums


def _loop_row(loop: Loop) -> list[object]:
    body = _body_of(loop)
    cells: list[object] = []
    for core, features in _CORES.items():
        if loop.row.needs <= features:
            cycles = _cycles(body, core)
            cells.append(f"{cycles:.0f} ({_limit(body, core) / cycles:.0%})")
        else:
            cells.append(None)
    spills = sum(bool(re.search(r"\b[qd]\d+, \[sp", line)) for line in body)
    return [loop.title, len(body), len(_multiplies(body)), spills, *cells]


def _transform_cost(size: int, core: str) -> float:
    """For one point and one vector of channels, in or out, in multiply-adds of the core's float tile."""
    rows = (row for row in MICROKERNELS if row.format == "f32" and row.vec == "neon" and not row.max_rows)
    row = next(row for row in rows if row.needs <= _CORES[core])
    tile = _body_of(Loop("", row, f"micro/{row.source}"))
    functions = _functions(Path(__file__).with_name("transforms.c"), _ROWS["f32", "neon"])
    both = [line for name in ("inputs", "outputs") for line in functions[f"{name}_{size}"].values()]
    cycles = _cycles([line for line in both if not line.startswith(("ret", "nop"))], core)
    return cycles / (2 * (size + 2) ** 2) / (_cycles(tile, core) / len(_multiplies(tile)))


def measure(options: Options) -> str:
    loops = [
        loop for loop in _loops() if not options.models or any(it in loop.title for it in options.models)
    ]
    with ThreadPoolExecutor(2) as pool:
        rows = list(pool.map(_loop_row, loops))
    costs = ([f"{size}x{size} outputs", *(_transform_cost(size, core) for core in _CORES)] for size in (2, 4))
    return "\n\n".join(
        [
            table(["loop", "instructions", "multiplies", "spills", *_CORES], rows),
            table(["Winograd's transforms, in multiply-adds", *_CORES], costs),
        ]
    )
