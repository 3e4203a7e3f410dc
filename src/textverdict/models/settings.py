"""A model's settings are a typed dataclass, which a SPEC such as `bert,epochs=2` fills."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from textverdict.errors import InputError
from textverdict.models.spec import split_list

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class SettingInfo:
    about: str
    low: float = -math.inf
    high: float = math.inf
    # `--tune` tries values between the two ends of a range of numbers (a tuple), or choices (a list).
    search: tuple[float, float] | list[Any] | None = None
    # This reads a value that is no number, truth value or word.
    parse: Callable[[str], Any] | None = None


def setting(default: Any, about: str, **info: Any) -> Any:
    """Declare a setting. A subclass that only changes the default need not repeat the rest."""
    return field(default=default, metadata={"info": SettingInfo(about, **info)})


@dataclass(frozen=True)
class Settings:
    """A SPEC spells None as `auto`, and the learner then chooses from the data or the budget."""

    tune: int = setting(0, "trials of a search over the settings that are not given", low=0)

    @classmethod
    def info(cls, name: str) -> SettingInfo:
        declared = (getattr(base, "__dataclass_fields__", {}).get(name) for base in cls.__mro__)
        found: SettingInfo = next(field.metadata["info"] for field in declared if field and field.metadata)
        return found

    @classmethod
    def parse(cls, given: Mapping[str, str], model: str) -> dict[str, Any]:
        """Turn the settings of a SPEC into typed values, or say which is not valid."""
        hints = get_type_hints(cls)
        names = [field.name for field in fields(cls)]
        values = {}
        for name, text in given.items():
            if name not in names:
                valid = f"Its settings are {', '.join(names)}."
                raise InputError(f"{model} has no setting '{name}'.{suggestion(name, names)} {valid}")
            try:
                values[name] = _parse_value(text, hints[name], cls.info(name))
            except InputError:
                raise
            except ValueError as error:
                raise InputError(f"In {model}, {name}={text} is not valid: give {error}.") from None
        cls(**values)  # This checks the values against each other.
        return values

    def changed(self) -> dict[str, Any]:
        """Return the settings that differ from their defaults."""
        return {f.name: getattr(self, f.name) for f in fields(self) if getattr(self, f.name) != f.default}


def suggestion(word: str, known: list[str]) -> str:
    close = get_close_matches(word, known, n=1)
    return f" Did you mean '{close[0]}'?" if close else ""


def _parse_value(text: str, kind: Any, info: SettingInfo) -> Any:
    """The message of a ValueError says what would be valid."""
    if get_origin(kind) in (Union, UnionType):
        if text.lower() == "auto":
            return None
        kind = next(option for option in get_args(kind) if option is not NoneType)
    if get_origin(kind) is tuple:
        return tuple(_parse_value(part, get_args(kind)[0], info) for part in split_list(text))
    if info.parse:
        return info.parse(text)
    if get_origin(kind) is Literal:
        if text.lower() not in get_args(kind):
            raise ValueError(f"one of {', '.join(get_args(kind))}")
        return text.lower()
    if kind is bool:
        if text.lower() not in _TRUTH:
            raise ValueError("true or false")
        return _TRUTH[text.lower()]
    if kind is str:
        return text
    try:
        number = kind(text)
    except ValueError:
        number = math.nan
    if math.isfinite(number) and info.low <= number <= info.high:
        return number
    bounds = "".join(
        f" {word} {end:g}" for word, end in (("from", info.low), ("to", info.high)) if math.isfinite(end)
    )
    raise ValueError(f"a {'whole ' if kind is int else ''}number{bounds}")
