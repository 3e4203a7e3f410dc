"""A model's settings: typed dataclasses that a SPEC such as `bert,epochs=2` fills."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from textverdict.errors import InputError

S = TypeVar("S", bound="Settings")
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class SettingInfo:
    about: str
    low: float = -math.inf
    high: float = math.inf
    # What `--tune` tries: the two ends of a range of numbers (a tuple), or choices (a list).
    search: tuple[float, float] | list[Any] | None = None


def setting(default: Any, about: str, **facts: Any) -> Any:
    """A field of a `Settings` class. A subclass that only changes the default need not repeat the rest."""
    return field(default=default, metadata={"facts": SettingInfo(about, **facts)})


@dataclass(frozen=True)
class Settings:
    """None is spelt `auto`: the learner chooses, from the data or the budget."""

    tune: int = setting(0, "trials of a search over the settings that are not given", low=0)

    @classmethod
    def facts(cls, name: str) -> SettingInfo:
        declared = (getattr(base, "__dataclass_fields__", {}).get(name) for base in cls.__mro__)
        found: SettingInfo = next(field.metadata["facts"] for field in declared if field and field.metadata)
        return found

    @classmethod
    def parse(cls: type[S], given: Mapping[str, str], model: str) -> S:
        hints = get_type_hints(cls)
        names = [field.name for field in fields(cls)]
        values = {}
        for name, text in given.items():
            if name not in names:
                valid = f"Its settings are {', '.join(names)}."
                raise InputError(f"{model} has no setting '{name}'.{suggestion(name, names)} {valid}")
            try:
                values[name] = _parse_value(text, hints[name], cls.facts(name))
            except ValueError as error:
                raise InputError(f"In {model}, {name}={text} is not valid: give {error}.") from None
        return cls(**values)

    def changed(self) -> dict[str, str]:
        """The settings that differ from their defaults, as a SPEC spells them."""
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {field.name: spell(value) for field, value in values if value != field.default}


def spell(value: object) -> str:
    return "auto" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def suggestion(word: str, known: list[str]) -> str:
    close = get_close_matches(word, known, n=1)
    return f" Did you mean '{close[0]}'?" if close else ""


def _parse_value(text: str, kind: Any, facts: SettingInfo) -> Any:
    """The message of a ValueError says what would be valid."""
    if get_origin(kind) in (Union, UnionType):
        if text.lower() == "auto":
            return None
        kind = next(option for option in get_args(kind) if option is not NoneType)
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
    if math.isfinite(number) and facts.low <= number <= facts.high:
        return number
    bounds = "".join(
        f" {word} {end:g}" for word, end in (("from", facts.low), ("to", facts.high)) if math.isfinite(end)
    )
    raise ValueError(f"a {'whole ' if kind is int else ''}number{bounds}")
