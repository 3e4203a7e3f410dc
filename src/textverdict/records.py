"""This module converts dataclasses to JSON values and back."""

from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")
_hints = cache(get_type_hints)


def to_json(value: Any) -> Any:
    """Convert a value to JSON types.

    A field is left out if it has `compare=False`, or if both its value and its default are None.
    """
    if is_dataclass(value):
        members = ((field, getattr(value, field.name)) for field in fields(value) if field.compare)
        return {
            f.name: to_json(member) for f, member in members if not (member is None and f.default is None)
        }
    if isinstance(value, dict):
        return {key: to_json(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(member) for member in value]
    return value


def from_json(kind: type[T], value: Any) -> T:
    """Build a `kind` from JSON values, ignoring keys that it has no field for."""
    return cast(T, _build(kind, value))


def _build(kind: Any, value: Any) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if value is None:
        return None
    if origin in (Union, UnionType):
        return _build(next(option for option in arguments if option is not NoneType), value)
    if isinstance(kind, type) and is_dataclass(kind):
        hints = _hints(kind)
        return kind(**{f.name: _build(hints[f.name], value[f.name]) for f in fields(kind) if f.name in value})
    if origin in (list, tuple):
        return origin(_build(arguments[0], member) for member in value)
    if origin is dict:
        return {key: _build(arguments[1], member) for key, member in value.items()}
    return value
