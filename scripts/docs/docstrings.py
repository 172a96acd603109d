"""Extends Griffe, which reads the source for the API reference, to this project's habits."""

import ast
import importlib

import griffe
from scripts.docs import PUBLIC_MODULES


class Lanewise(griffe.Extension):
    def on_attribute_instance(self, *, node: ast.AST, attr: griffe.Attribute, **_: object) -> None:
        """A field is described by the comment on its line, and a method of `Symbol` by its last argument."""
        if attr.docstring or not attr.parent.is_class:
            return
        match node:
            case ast.Assign(value=ast.Call(func=ast.Name("_method"), args=[_, *docstring])):
                attr.value, attr.labels = None, {"method"}
                text = "".join(map(ast.literal_eval, docstring))
            case _:
                text = attr.lines[-1].partition("  # ")[2]
        if text and not text.startswith(("noqa", "type:", "fmt:")):
            attr.docstring = griffe.Docstring(text, parent=attr)

    def on_module_members(self, *, mod: griffe.Module, **_: object) -> None:
        """A public module is asked for its names, since the source of one that imports late may not say."""
        if mod.path not in PUBLIC_MODULES:
            return
        imported = importlib.import_module(mod.path)
        mod.exports = sorted(imported.__all__)
        for name in set(mod.exports) - set(mod.members):
            if callable(found := getattr(imported, name)):
                mod.set_member(name, griffe.Alias(name, f"{found.__module__}.{found.__name__}"))

    def on_class_members(self, *, cls: griffe.Class, **_: object) -> None:
        """A `Record` takes its fields, and not the `*args` of the stub that makes its real constructor."""
        if cls.path == "lanewise._ir.record.Record":
            cls.del_member("__init__")

    def on_class(self, *, cls: griffe.Class, **_: object) -> None:
        """A private base has no entry, so its members are listed with the class."""
        for name, member in cls.inherited_members.items():
            if member.final_target.parent.is_private and not name.startswith("_"):
                cls.set_member(name, griffe.Alias(name, member.final_target))
