"""Writes `finish`, the function through which a kernel stores its results.

A kernel sees its output as a matrix. It hands `LANES` neighbouring results of one row to
`FINISH(results, row, col)`, and ends its parameters with `FINISH_PARAMETERS`. Fused operators, broadcasting,
strides and storage types are then no concern of any kernel's.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np

from lanewise.plugin import Array, DType, Operand
from lanewise_cl._launch import (
    C_TYPES,
    Argument,
    Defines,
    Launch,
    broadcast_strides,
    c_type,
    is_aligned,
    merge_axes,
)

_FLOAT32 = np.dtype(np.float32)

_FUNCTION = """\
#define {macro}_PARAMETERS {parameters}
#define {macro}_ARGUMENTS {names}
#define {macro}(results, row, col) {name}(results, row, col, {macro}_ARGUMENTS)
INLINE void {name}({results}, int row, int col, {macro}_PARAMETERS) {{
    #pragma OPENCL FP_CONTRACT OFF
    {before}
    UNROLLED_FOR(lane, {lanes}) {{
        {each_lane}
    }}
    {after}
}}
"""


def register_type(dtype: DType) -> str:
    """The type in which a kernel holds an element."""
    return "float" if dtype.kind == "f" else C_TYPES[dtype]


class Epilogue:
    """Collects statements. Its methods take and give C expressions for one lane's value."""

    RESULT = "results[lane]"
    _NAME = "finish"

    def __init__(self, sizes: Sequence[int], row_axes: int, lanes: int, result_type: str | None) -> None:
        """The first `row_axes` of `sizes` number the rows. The others must merge into one in every operand.

        Without a `result_type` the kernel computes nothing itself, and may work in place.
        """
        self.lanes, self.row_axes, self.count = lanes, row_axes, math.prod(sizes)
        self.rows, self.cols = math.prod(sizes[:row_axes]), math.prod(sizes[row_axes:])
        self.sizes, self._result_type = sizes, result_type
        self.arguments: list[Argument] = []
        self._parameters: list[str] = []
        self._names: list[str] = []
        self._before: list[str] = []
        self._each_lane: list[str] = []
        self._after: list[str] = []

    @classmethod
    def storing(cls, target: Operand, row_axes: int, lanes: int) -> Epilogue:
        """One that only stores the kernel's results in `target`."""
        epilogue = cls(target.type.sizes, row_axes, lanes, register_type(target.type.dtype))
        epilogue.store(target, cls.RESULT)
        return epilogue

    def scalar(self, value: float | Array, dtype: DType = _FLOAT32) -> str:
        """A number that is an argument, so that programs do not differ by it."""
        number = np.array(value, _FLOAT32 if dtype.kind == "f" else dtype)[()]
        return self._parameter(f"{register_type(dtype)} {{}}", "scalar", number)

    def number(self, count: int) -> str:
        """A size or a stride that is an argument. It is unsigned, so a negative one wraps around."""
        return self._parameter("uint {}", "count", count)

    def table(self, array: Array) -> str:
        """A pointer to a copy of `array`."""
        return self._parameter(f"global const {C_TYPES[array.dtype]} *restrict {{}}", "table", array)

    def let(self, type: str, expression: str) -> str:
        name = f"value{len(self._each_lane)}"
        self._each_lane.append(f"const {type} {name} = {expression};")
        return name

    def load(self, operand: Operand, *, present: bool | None = None) -> str:
        """`operand`, broadcast to the output.

        Giving `present` makes it optional: a null pointer reads as zeros, so one program serves both cases.
        """
        stored, name = c_type(operand), self._input(operand, is_null=present is False)
        address, step = self._locate(name, operand)
        if step is None:
            vector = _read(stored, self.lanes, address)
            statement = f"vstore{self.lanes}({vector}, 0, {name}_lanes);"
        else:
            one = _read(stored, 1, f"{address} + lane * {step}")
            statement = f"UNROLLED_FOR(lane, {self.lanes}) {name}_lanes[lane] = {one};"
        self._before.append(statement if present is None else f"if ({name}) {statement}")
        return f"{name}_lanes[lane]"

    def load_found(self, search: Sequence[str], sources: Mapping[str, Operand], index: str) -> str:
        """Run the statements of `search`, and then read at `index` from the source whose condition holds.

        The sources are dense, and the lanes are an aligned vector there.
        """
        names = [self._input(operand) for operand in sources.values()]
        found, reads = f"{names[0]}_lanes", []
        for name, (condition, operand) in zip(names, sources.items(), strict=True):
            value = _read(c_type(operand), self.lanes, f"{name} + {name}_first + {index}")
            keep = f"vstore{self.lanes}({value}, 0, {found});" if self.lanes > 1 else f"*{found} = {value};"
            reads.append(f"if ({condition}) {keep}")
        self._before += ["{", *search, *reads, "}"]
        return f"{found}[lane]"

    def store(self, operand: Operand, value: str) -> None:
        stored = c_type(operand)
        name = self._parameter(f"TENSOR({stored}, {{}})", "out", operand)
        address, step = self._locate(name, operand)
        self._before.append(f"{register_type(operand.type.dtype)} {name}_lanes[{self.lanes}];")
        self._each_lane.append(f"{name}_lanes[lane] = {value};")
        if step is None:
            self._after.append(_write(stored, self.lanes, address, f"vload{self.lanes}(0, {name}_lanes)"))
        else:
            one = _write(stored, 1, f"{address} + lane * {step}", f"{name}_lanes[lane]")
            self._after.append(f"UNROLLED_FOR(lane, {self.lanes}) {one}")

    def launch(self, file: str, arguments: Sequence[Argument], defines: Defines, *grid: int) -> Launch:
        """Launch a kernel with this epilogue, once complete. By default a work-item gives `lanes` results."""
        function = self._function(f"const {self._result_type or 'float'} *results")
        text, grid = f"#define LANES {self.lanes}\n{function}", grid or (self.count // self.lanes,)
        return Launch(file, [*arguments, *self.arguments], grid, defines, epilogue=text)

    def _function(self, results: str) -> str:
        return _FUNCTION.format(
            name=self._NAME,
            macro=self._NAME.upper(),
            results=results,
            lanes=self.lanes,
            parameters=", ".join(self._parameters),
            names=", ".join(self._names),
            before="\n    ".join(self._before),
            each_lane="\n        ".join(self._each_lane),
            after="\n    ".join(self._after),
        )

    def _input(self, operand: Operand, *, is_null: bool = False) -> str:
        """Add a parameter for a tensor that is read, and an array for its lanes."""
        macro = "INPUT" if self._result_type else "TENSOR"
        name = self._parameter(f"{macro}({c_type(operand)}, {{}})", "in", None if is_null else operand)
        self._before.append(f"{register_type(operand.type.dtype)} {name}_lanes[{self.lanes}] = {{0}};")
        return name

    def _parameter(self, declaration: str, prefix: str, argument: Argument) -> str:
        """Add a parameter, whose new name fills the `{}` in `declaration`."""
        name, is_tensor = f"{self._NAME}_{prefix}{len(self.arguments)}", isinstance(argument, Operand | None)
        self._parameters.append(declaration.format(name))
        self._names.append(f"{name}, {name}_first" if is_tensor else name)
        self.arguments.append(argument)
        return name

    def _locate(self, name: str, operand: Operand) -> tuple[str, str | None]:
        """The address of the first lane, and the step to the next unless the lanes are an aligned vector."""
        strides, split = broadcast_strides(operand, self.sizes), self.row_axes
        *inner, (_, outer_stride) = rows = merge_axes(self.sizes[:split], strides[:split])
        ((_, col_stride),) = merge_axes(self.sizes[split:], strides[split:])
        terms, rest = [], "row"
        for size, stride in inner:
            divisor = self.number(size)
            terms.append(f"{rest} % {divisor} * {self.number(stride)}")
            rest = f"{rest} / {divisor}"
        terms.append(f"{rest} * {self.number(outer_stride)}")
        step: str | None
        if self.lanes > 1 and col_stride == 1 and is_aligned(operand, self.lanes, *(s for _, s in rows)):
            step = None
        else:
            step = "0" if self.lanes > 1 and col_stride == 0 else f"(int){self.number(col_stride)}"
        # Unsigned division is the quicker, and the cast restores the sign of a backward stride.
        return f"{name} + {name}_first + (int)({' + '.join(terms)} + col * {step or 1})", step


class Prologue(Epilogue):
    """Writes `fetch`, through which a GEMM gets four neighbours in a row of a tensor that isn't stored."""

    _NAME = "fetch"

    def __init__(self, sizes: Sequence[int]) -> None:
        super().__init__(sizes, len(sizes) - 1, 4, "float")

    def give(self, value: str) -> None:
        self._each_lane.append(f"{self.RESULT} = {value};")

    @property
    def text(self) -> str:
        return self._function("float *results")


def _read(stored: str, lanes: int, address: str) -> str:
    if stored == "half":
        return f"vloada_half{lanes}(0, {address})" if lanes > 1 else f"vload_half(0, {address})"
    return f"*(global const {stored}{lanes} *)({address})" if lanes > 1 else f"*({address})"


def _write(stored: str, lanes: int, address: str, value: str) -> str:
    if stored == "half":
        function = f"vstorea_half{lanes}" if lanes > 1 else "vstore_half"
        return f"{function}({value}, 0, {address});"
    return f"*(global {stored}{lanes} *)({address}) = {value};" if lanes > 1 else f"*({address}) = {value};"
