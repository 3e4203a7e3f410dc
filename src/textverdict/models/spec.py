"""A SPEC: a model's name and then its settings, as in `bert,encoder=FacebookAI/roberta-base`."""

from collections.abc import Mapping
from dataclasses import dataclass

from textverdict.errors import InputError


@dataclass(frozen=True)
class Spec:
    name: str
    given: tuple[tuple[str, str], ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Spec":
        name, *parts = split_outside_brackets(text, ",")
        given: dict[str, str] = {}
        for part in filter(None, parts):
            key, _, value = (side.strip() for side in part.partition("="))
            key = key.lower().replace("-", "_")
            if not key or not value or key in given:
                fault = "is given twice" if key in given else "is not name=value"
                raise InputError(f"In '{text}', '{part}' {fault}. A SPEC looks like bert,epochs=2.")
            given[key] = unbracket(value)
        return cls(name.lower(), tuple(given.items()))

    def having(self, settings: Mapping[str, str]) -> "Spec":
        return Spec(self.name, tuple({**dict(self.given), **settings}.items()))

    def tuned(self, trials: int) -> "Spec":
        return self.having({"tune": str(trials)}) if trials else self

    def values(self) -> list[str]:
        """Return every setting's value, those of a combined model's members included."""
        members = split_outside_brackets(dict(self.given).get("members", ""), "+")
        nested = (value for member in members if member for value in Spec.parse(unbracket(member)).values())
        return [*dict(self.given).values(), *nested]

    def __str__(self) -> str:
        return ",".join([self.name, *(f"{key}={bracket(value)}" for key, value in self.given)])


def split_outside_brackets(text: str, separator: str) -> list[str]:
    parts, depth = [""], 0
    for character in text:
        depth += (character == "[") - (character == "]")
        if character == separator and depth <= 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts]


def bracket(value: str) -> str:
    """Square brackets let a value hold commas: a path, or another SPEC."""
    return f"[{value}]" if len(split_outside_brackets(value, ",")) > 1 else value


def unbracket(value: str) -> str:
    whole = value.startswith("[") and value.endswith("]") and len(split_outside_brackets(value, "+")) == 1
    return value[1:-1] if whole else value
