"""A base class that behaves as a frozen dataclass, but generates no code for each subclass.

`@dataclass` takes half a millisecond for a class, which every program would pay as it starts.
"""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable
from functools import cache
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar, dataclass_transform


class _FromDataclass:
    """An attribute that `dataclasses` or `match` looks for. It is read from the equivalent dataclass."""

    def __init__(self, *, needs_methods: bool = False) -> None:
        self._needs_methods = needs_methods

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> Any:
        return getattr(_as_dataclass(owner, self._needs_methods), self._name)


class _Signature:
    """What `inspect.signature` and `help` show for a class. None lets them look for themselves."""

    def __get__(self, instance: object, owner: type[Record]) -> inspect.Signature | None:
        if instance is not None or owner.__init__ is not Record.__init__:
            return None
        return inspect.signature(_as_dataclass(owner, True))


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
class Record:
    """Annotated class attributes are fields. `kw_only=True` makes a class's own fields keyword-only.

    A default may be `field(default_factory=...)`. The functions of `dataclasses` accept a record, and
    `@dataclass(frozen=True)` may decorate a subclass.
    """

    _has_fields: ClassVar[bool] = False
    _kw_only: ClassVar[bool] = False
    __dataclass_fields__: ClassVar[Any] = _FromDataclass()
    __dataclass_params__: ClassVar[Any] = _FromDataclass(needs_methods=True)
    __match_args__: ClassVar[Any] = _FromDataclass()
    __signature__: ClassVar[Any] = _Signature()
    __replace__ = dataclasses.replace  # For `copy.replace`.

    def __init_subclass__(cls, *, has_fields: bool = True, kw_only: bool = False) -> None:
        cls._has_fields, cls._kw_only = has_fields, kw_only

    def __init__(self, /, *args: Any, **kwargs: Any) -> None:
        schema = _schema(type(self))
        if args or kwargs or schema.defaults:
            given = dict(zip(schema.positional, args), **kwargs) if args else kwargs  # noqa: B905
            values = schema.defaults | given
            if (
                len(given) < len(args) + len(kwargs)
                or len(values) > len(schema.defaults)
                or (schema.required and not schema.required <= given.keys())
            ):
                _as_dataclass(type(self), True)(*args, **kwargs)  # Raises Python's own TypeError.
            for name, factory in schema.factories:
                if name not in given:
                    values[name] = factory()
            self.__dict__.update(values)
        self.__post_init__()

    def __post_init__(self) -> None:
        """Override this to check the fields."""

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        key = _schema(type(self)).key
        return self is other or key(self) == key(other)

    def __hash__(self) -> int:
        return hash(_schema(type(self)).key(self))

    def __repr__(self) -> str:
        fields = (f"{name}={getattr(self, name)!r}" for name in _schema(type(self)).defaults)
        return f"{type(self).__qualname__}({', '.join(fields)})"

    def __setattr__(self, name: str, value: object) -> None:
        self._refuse_field(name)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        self._refuse_field(name)
        super().__delattr__(name)

    def _refuse_field(self, name: str) -> None:
        if name in _schema(type(self)).defaults:
            raise dataclasses.FrozenInstanceError(f"cannot change field {name!r}")


if TYPE_CHECKING:  # A checker knows the fields that this one takes.
    from dataclasses import replace as replace
else:

    def replace(record, /, **changes):
        """`dataclasses.replace`, which for a record needs no equivalent dataclass to be made."""
        cls = type(record)
        if cls.__init__ is not Record.__init__:
            return dataclasses.replace(record, **changes)
        return cls(**{name: getattr(record, name) for name in _schema(cls).defaults} | changes)


class _Schema:
    """The fields of a class."""

    def __init__(self, cls: type[Record]) -> None:
        self.annotations: dict[str, Any] = {}
        kw_only = {}
        # A class with an `__init__`, which `@dataclass` also gives it, looks after its own attributes.
        for base in reversed(cls.__mro__):
            if issubclass(base, Record) and base._has_fields and "__init__" not in vars(base):
                for name, annotation in inspect.get_annotations(base).items():
                    if "ClassVar" not in str(annotation):
                        self.annotations[name], kw_only[name] = annotation, base._kw_only
        self.defaults = {name: getattr(cls, name, dataclasses.MISSING) for name in kw_only}
        self.factories: list[tuple[str, Any]] = [
            (name, it.default_factory) for name, it in self.defaults.items() if type(it) is dataclasses.Field
        ]
        self.positional = [name for name in kw_only if not kw_only[name]]
        self.required = {name for name, default in self.defaults.items() if default is dataclasses.MISSING}
        self.key = attrgetter("__class__", *kw_only)  # What `==` and `hash` go by.


def _make_dataclass(cls: type[Record], with_methods: bool) -> type:
    """A plain dataclass with the same fields. Generating its methods is what takes time."""
    schema = _schema(cls)
    factories, fields = dict(schema.factories), []
    for name, default in schema.defaults.items():
        given = {"default_factory": factories[name]} if name in factories else {"default": default}
        field = dataclasses.field(**given, kw_only=name not in schema.positional)
        fields.append((name, schema.annotations[name], field))
    namespace = {"__doc__": cls.__name__}  # Without a docstring, `dataclass` would make one.
    return dataclasses.make_dataclass(
        cls.__name__,
        fields,
        namespace=namespace,
        init=with_methods,
        frozen=with_methods,
        eq=False,
        repr=False,
    )


# Made at first use. They change no class, so a second thread or a Ctrl-C can only make one be made again.
_schema: Callable[[type], _Schema] = cache(_Schema)
_as_dataclass: Callable[[type, bool], type] = cache(_make_dataclass)
