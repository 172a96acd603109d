"""The code of the functions in `lanewise.ops` and `lanewise.vision`, from their operators' classes."""

import dataclasses
import inspect
import keyword
import re
import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np
from scripts.generate import LINE_LENGTH, listing

from lanewise._ir.registry import BUILT_IN, ONNX
from lanewise._operators import ImageOp, Op
from lanewise._operators.base import FUNCTIONS

# By a field's annotation: that of the argument, and its conversion.
FIELDS = {
    "DType": ("DTypeLike", "as_dtype({0})"),
    "DType | None": ("DTypeLike | None", "as_dtype({0})"),
    "tuple[int, ...]": ("Sequence[int]", "as_tuple({0})"),
    "tuple[float, ...]": ("Sequence[float]", "tuple({0})"),
    "tuple[str, ...]": ("Sequence[str]", "tuple({0})"),
}
IMAGE_FIELDS = {
    "int": ("int", 'whole("{0}", {0})'),
    "float": ("float", 'real("{0}", {0})'),
    "str": ("str", "word({0})"),
}


def functions(helpers: dict[str, Any], images: bool, hand_written: list[str]) -> str:
    """The functions of the image operators, or of the others. `helpers` has the conversions."""
    text = "# fmt: off\n# ruff: noqa: F405\n"
    for _, op_type in sorted(BUILT_IN.items()):
        for options in FUNCTIONS.get(op_type, [{}] if op_type._definition.domain is ONNX else []):
            function = Function(op_type, options, helpers)
            if function.is_image == images and function.name not in hand_written:
                text += f"\n{function.code()}"
    return text


class Function:
    def __init__(self, op_type: type[Op], options: dict[str, Any], helpers: dict[str, Any]) -> None:
        self.op_type, self.helpers, self.is_image = op_type, helpers, issubclass(op_type, ImageOp)
        self.name = options.get("name") or snake_case(op_type.name)
        self.rename, self.conversions, self.omit, self.outputs = {}, {}, "", 1
        for each in [it for base in op_type.__mro__[:0:-1] for it in FUNCTIONS.get(base, ())] + [options]:
            self.rename |= each.get("rename", {})
            self.conversions |= each.get("conversions", {})
            self.omit, self.outputs = each.get("omit") or self.omit, each.get("outputs") or self.outputs
        self.notes: dict[str, list[str]] = {}  # A helper's docstring, and the arguments that it is about.

    def code(self) -> str:
        inputs, fields = list(self.inputs()), list(self.fields())
        parameters = [it for it, _ in inputs] + [it for it, _, is_keyword in fields if not is_keyword]
        keywords = [it for it, _, is_keyword in fields if is_keyword]
        star = ["*"] if keywords and not any(it.startswith("*") for it in parameters) else []
        result = "T" if inputs else "Array"  # With no operand, there is no graph to join.
        returned = result if self.outputs == 1 else f"tuple[{result}, ...]"
        text = listing(f"def {self.name}(", parameters + star + keywords, f") -> {returned}:")
        text += self.docstring()
        op, operands = f"operators.{self.op_type.__name__}(", [it for _, it in inputs]
        if fields:
            text += listing(f"op = {op}", (it for _, it, _ in fields), ")", "    ")
        op = "op" if fields else f"{op})"
        if self.outputs == 1:
            return text + listing("return apply(", [op, *operands], ")", "    ")
        count = "" if self.outputs == "all" else f", count={self.outputs}"
        return text + listing(f"return apply_all({op}, [", operands, f"]{count})", "    ")

    def inputs(self) -> Iterator[tuple[str, str]]:
        """The parameter and the operand for each input."""
        _, *inputs = inspect.signature(self.op_type.infer_shapes).parameters.values()
        if any(it.kind is it.VAR_POSITIONAL for it in inputs):
            yield "*inputs: Operands[T]", "*as_operands(inputs)"
            return
        for it in inputs:
            name = self.rename.get(it.name, it.name)
            annotation, operand = self.converted(it.name) or ("T | ArrayLike", name)
            yield f"{name}: {annotation}{' | None = None' if it.default is None else ''}", operand

    def fields(self) -> Iterator[tuple[str, str, bool]]:
        """The parameter and the keyword argument for each field, and whether it is keyword-only."""
        for it in sorted(dataclasses.fields(self.op_type), key=lambda it: it.name == "channels_last"):
            if it.name != self.omit:
                usual = (IMAGE_FIELDS if self.is_image else FIELDS).get(it.type, (it.type, "{0}"))
                annotation, value = self.converted(it.name) or (usual[0], usual[1].format(it.name))
                default = it.default.name if isinstance(it.default, np.dtype) else it.default
                tail = "" if default is dataclasses.MISSING else f" = {default!r}"
                yield f"{it.name}: {annotation}{tail}", f"{it.name}={value}", it.kw_only or not self.is_image

    def converted(self, name: str) -> tuple[str, str] | None:
        """The annotation and the code of an argument that has a conversion."""
        if name not in self.conversions:
            return None
        helper, _, further = self.conversions[name].removesuffix(")").partition("(")
        arguments = [self.rename.get(name, name), *filter(None, further.split(", "))]
        parameters = inspect.signature(self.helpers[helper]).parameters
        first, *others = parameters
        if f"`{first}`" in (note := self.helpers[helper].__doc__ or ""):
            note = renamed(note.replace(f"`{first}`", "{}"), dict(zip(others, arguments[1:], strict=False)))
            self.notes.setdefault(note, []).append(f"`{arguments[0]}`")
        return parameters[first].annotation.removesuffix(" | None"), f"{helper}({', '.join(arguments)})"

    def docstring(self) -> str:
        """The operator's, then those of the abstract bases that give it fields, then the conversions'."""
        fields = {it.name for it in dataclasses.fields(self.op_type)}
        # What the image operators share is said once, in the docstring of `lanewise.vision`.
        bases = () if self.is_image else self.op_type.__mro__[1:]
        bases = [it for it in bases if fields & inspect.get_annotations(it).keys()]
        texts = (inspect.cleandoc(it.__doc__) for it in (self.op_type, *bases) if it.__doc__)
        paragraphs = [
            renamed(it, self.rename)
            for it in "\n\n".join(texts).split("\n\n")
            if f"`{self.omit}`" not in it and not (it.startswith("Also gives") and self.outputs == 1)
        ]
        notes = [note.format(" or ".join(names)) for note, names in self.notes.items()]
        paragraphs += [" ".join(notes)] if notes else []
        paragraphs[0] = '"""' + paragraphs[0]
        lines = (textwrap.fill(it, LINE_LENGTH - 4, break_on_hyphens=False) for it in paragraphs)
        text = "\n\n".join(lines)
        end = '"""\n' if "\n" not in text and len(text) <= LINE_LENGTH - 7 else '\n"""\n'
        return textwrap.indent(text + end, "    ")


def renamed(text: str, names: dict[str, str]) -> str:
    """`text`, with other names in its `code`."""
    return re.sub("`[^`]*`", lambda code: re.sub(r"\w+", lambda it: names.get(it[0], it[0]), code[0]), text)


def snake_case(name: str) -> str:
    name = re.sub("(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()
    return f"{name}_" if keyword.iskeyword(name) else name
