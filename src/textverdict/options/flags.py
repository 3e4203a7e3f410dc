"""A `Flag` says how an option appears on the command line."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from inspect import signature
from typing import Any, Literal, ParamSpec, TypeVar, get_args, get_origin, get_type_hints

from textverdict.errors import InputError

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Flag:
    help: str
    metavar: str | None = None
    # This is the flag's name where it is not the field's. A switch called `no-...` turns its field off.
    name: str | None = None
    # It may be repeated, and Python may give one value or several. The field then holds a tuple of strings.
    many: bool = False
    argument: bool = False
    # It takes a list of sources. Unlike with `many`, they stay as they are given, and one is no list.
    several: bool = False

    def value_for(self, given: Any) -> Any:
        """Turn what was given under the flag's own name into the field's value."""
        if self.several and isinstance(given, list) and len(given) == 1:
            return given[0]
        return not given if self.name and self.name.startswith("no-") else given


def flags_of(options: Callable[..., object]) -> dict[str, tuple[Flag, Any]]:
    """Map each field that has a flag to that flag and the field's type."""
    hints = get_type_hints(options, include_extras=True).items()
    return {
        name: (get_args(hint)[1], get_args(hint)[0]) for name, hint in hints if hasattr(hint, "__metadata__")
    }


def choices_of(kind: Any) -> tuple[str, ...]:
    """Return the words that a `Literal` type, or an optional one, allows."""
    return next((get_args(part) for part in (kind, *get_args(kind)) if get_origin(part) is Literal), ())


@dataclass(frozen=True)
class Options:
    def __post_init__(self) -> None:
        for name, (flag, kind) in flags_of(type(self)).items():
            value = getattr(self, name)
            if flag.many:
                values = [value] if isinstance(value, str | int) else value or ()
                object.__setattr__(self, name, tuple(map(str, values)))
            elif choices := choices_of(kind):
                self.require(name, choices.__contains__, f"one of {', '.join(choices)}")

    def require(self, name: str, valid: Callable[[Any], bool], wanted: str) -> None:
        if (value := getattr(self, name)) is not None and not valid(value):
            raise InputError(f"--{name} {value} is not valid. Give {wanted}.")


def takes(options: Callable[P, T]) -> Callable[[Callable[[T], R]], Callable[P, R]]:
    """Give a function of one options object the fields of that object as its own parameters."""

    def decorate(function: Callable[[T], R]) -> Callable[P, R]:
        @wraps(function)
        def with_keywords(*arguments: P.args, **keywords: P.kwargs) -> R:
            for name, (flag, _) in flags_of(options).items():
                if flag.name and name not in keywords and (alias := flag.name.replace("-", "_")) in keywords:
                    keywords[name] = flag.value_for(keywords.pop(alias))
            return function(options(*arguments, **keywords))

        shown = signature(options).replace(return_annotation=signature(function).return_annotation)
        vars(with_keywords).update(__signature__=shown, options_type=options)
        return with_keywords

    return decorate
