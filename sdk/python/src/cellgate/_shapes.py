"""Between Python's types and JSON: a hint's schema, and values in both directions."""

import dataclasses
import datetime
import decimal
import enum
import pathlib
import types
import typing
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, Union

from ._results import Json

_LARGEST_EXACT = 2**53 - 1
_PRIMITIVES: dict[Any, str] = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
_FROM_TEXT: dict[Any, Callable[[str], Any]] = {
    datetime.datetime: datetime.datetime.fromisoformat,
    datetime.date: datetime.date.fromisoformat,
    decimal.Decimal: decimal.Decimal,
    pathlib.Path: pathlib.Path,
    uuid.UUID: uuid.UUID,
}


class Shape(NamedTuple):
    schema: Json
    build: Callable[[Any], Any]
    """Makes the Python value from JSON, and raises if that does not fit."""


class Field(NamedTuple):
    name: str
    hint: Any
    is_required: bool


class Shapes:
    """Works out the shapes of one schema, and gathers the definitions that they refer to."""

    def __init__(self) -> None:
        self._definitions: Json = {}
        self._open_classes: list[type] = []

    def as_root(self, shape: Shape) -> Json:
        return shape.schema | ({"$defs": self._definitions} if self._definitions else {})

    def of(self, hint: Any) -> Shape:
        hint = type(None) if hint is None else getattr(hint, "__value__", hint)
        origin, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
        if hint in (Any, object):
            return Shape({}, lambda value: value)
        if origin in (typing.Required, typing.NotRequired):
            return self.of(parts[0])
        if origin is Annotated:
            inner, notes = self.of(parts[0]), [it for it in parts[1:] if isinstance(it, str)]
            return Shape(inner.schema | ({"description": notes[0]} if notes else {}), inner.build)
        if origin is Literal:
            return Shape({"enum": to_json(parts)}, lambda value: parts[to_json(parts).index(value)])
        if origin in (Union, types.UnionType):
            # A float would take an integer too, and round it.
            members = [self.of(it) for it in sorted(parts, key=lambda it: it is float)]
            return Shape({"anyOf": [it.schema for it in members]}, lambda value: _first_fit(members, value))
        if origin in (list, Sequence, set, frozenset) or origin is tuple and parts[1:] in ((), (...,)):
            item, kind = self.of(parts[0] if parts else Any), list if origin is Sequence else origin
            return Shape({"type": "array", "items": item.schema}, lambda it: kind(map(item.build, _checked(it, list))))
        if origin is tuple:
            items = [self.of(it) for it in parts]
            schema = {
                "type": "array",
                "prefixItems": [it.schema for it in items],
                "minItems": len(items),
                "items": False,
            }
            return Shape(schema, lambda it: tuple(a.build(b) for a, b in zip(items, _checked(it, list), strict=True)))
        if origin in (dict, Mapping) and parts[:1] in ((), (str,)):
            entry = self.of(parts[1] if parts else Any)
            schema = {"type": "object", "additionalProperties": entry.schema}
            return Shape(schema, lambda it: {name: entry.build(value) for name, value in it.items()})
        return self._of_class(hint)

    def of_fields(self, fields: list[Field], make: Callable[..., Any]) -> Shape:
        shapes = {it.name: self.of(it.hint) for it in fields}
        schema = {
            "type": "object",
            "properties": {name: shape.schema for name, shape in shapes.items()},
            "required": [it.name for it in fields if it.is_required],
            "additionalProperties": False,
        }
        return Shape(schema, lambda given: make(**{name: shapes[name].build(value) for name, value in given.items()}))

    def _of_class(self, hint: Any) -> Shape:
        if hint in _PRIMITIVES:
            return Shape({"type": _PRIMITIVES[hint]}, lambda value: _checked(value, hint))
        if hint in _FROM_TEXT:
            return Shape({"type": "string"}, lambda value: _FROM_TEXT[hint](_checked(value, str)))
        if isinstance(hint, enum.EnumType):
            return Shape({"enum": to_json(list(hint))}, hint)
        if hasattr(hint, "model_json_schema"):
            schema = hint.model_json_schema()
            self._definitions |= schema.pop("$defs", {})
            return Shape(schema, hint.model_validate)
        if hint in self._open_classes:
            raise TypeError(f"{hint!r} holds itself, which only a pydantic model can")
        self._open_classes.append(hint)
        shape = self.of_fields(_fields_of(hint), hint)
        self._open_classes.pop()
        return shape


def _fields_of(hint: Any) -> list[Field]:
    if typing.is_typeddict(hint):
        hints = typing.get_type_hints(hint, include_extras=True)
        is_optional = {name: typing.get_origin(it) is typing.NotRequired for name, it in hints.items()}
        return [Field(name, it, name in hint.__required_keys__ and not is_optional[name]) for name, it in hints.items()]
    if dataclasses.is_dataclass(hint):
        hints, fields = typing.get_type_hints(hint, include_extras=True), dataclasses.fields(hint)
        return [Field(it.name, hints[it.name], it.default is it.default_factory) for it in fields if it.init]
    raise TypeError(f"{hint!r} has no JSON form; use a built-in type, a dataclass, a TypedDict or a pydantic model")


def _checked(value: Any, kind: type) -> Any:
    # A script has one kind of number, and writes 1.0 as 1.
    if kind is float and type(value) is int:
        return float(value)
    if type(value) is not kind:
        raise TypeError(f"{value!r} is no {kind.__name__}")
    return value


def _first_fit(members: list[Shape], value: Any) -> Any:
    faults = []
    for member in members:
        try:
            return member.build(value)
        except Exception as fault:
            faults.append(str(fault))
    raise ValueError("; ".join(faults))


def to_json(value: Any) -> Any:
    """An integer that a script's numbers cannot hold becomes a string of digits."""
    if isinstance(value, enum.Enum):
        return to_json(value.value)
    if isinstance(value, int) and abs(value) > _LARGEST_EXACT:
        return str(value)
    if isinstance(value, Mapping):
        if len({str(name) for name in value}) < len(value):
            raise ValueError("two keys of a mapping are the same as text")
        return {name: to_json(it) for name, it in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [to_json(it) for it in value]
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, decimal.Decimal | pathlib.PurePath | uuid.UUID):
        return str(value)
    if hasattr(value, "model_dump"):
        return to_json(value.model_dump(mode="json", by_alias=True))
    if dataclasses.is_dataclass(value):
        return {it.name: to_json(getattr(value, it.name)) for it in dataclasses.fields(value)}
    return value
