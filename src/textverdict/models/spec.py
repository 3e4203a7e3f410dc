"""A SPEC is a model's name and then its settings, as in `bert,encoder=FacebookAI/roberta-base`.

`catalogue.parse_spec` reads one, once. From then on its settings are typed values, and text is only output.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from textverdict.errors import InputError

# The values of these settings may name a file or a folder.
_PATH_SETTINGS = ("encoder", "parser", "start_from", "word_vectors")


@dataclass(frozen=True)
class Spec:
    """It holds only the settings that were given.

    >>> str(Spec("bert").having(epochs=2, int8=False))
    'bert,epochs=2,int8=false'
    """

    name: str
    given: tuple[tuple[str, Any], ...] = ()
    # Results name a model in the user's own spelling, such as `c=1` for 1.0.
    as_typed: str | None = field(default=None, compare=False, repr=False)

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.given)

    def having(self, **settings: Any) -> "Spec":
        return Spec(self.name, tuple((self.settings | settings).items())) if settings else self

    def without(self, setting: str) -> "Spec":
        return Spec(self.name, tuple(pair for pair in self.given if pair[0] != setting))

    def paths(self) -> Iterator[str]:
        """Yield the values that may name a file or a folder, those of the SPECs within it included."""
        yield from (value for key, value in self.given if key in _PATH_SETTINGS and value)
        for _, value in self.given:
            for inner in value if isinstance(value, tuple) else [value]:
                yield from inner.paths() if isinstance(inner, Spec) else ()

    def __str__(self) -> str:
        return self.as_typed or join_spec(self.name, {key: spell(value) for key, value in self.given})


def spell(value: object) -> str:
    """Write a setting's value as a SPEC has it."""
    match value:
        case None:
            return "auto"
        case bool():
            return str(value).lower()
        case tuple():
            return "+".join(map(spell, value))
        case Spec():
            return f"[{value}]"
    return str(value)


def split_spec(text: str) -> tuple[str, dict[str, str]]:
    """Split a SPEC into the model's name and its settings, which are still text.

    >>> split_spec("Stack, members=[logistic,c=1]+[bert]")
    ('stack', {'members': '[logistic,c=1]+[bert]'})
    """
    name, *parts = _split_outside_brackets(text, ",")
    given: dict[str, str] = {}
    for part in filter(None, parts):
        key, _, value = (side.strip() for side in part.partition("="))
        key = key.lower().replace("-", "_")
        if not key or not value or key in given:
            fault = "is given twice" if key in given else "is not name=value"
            raise InputError(f"In '{text}', '{part}' {fault}. A SPEC looks like bert,epochs=2.")
        given[key] = _unbracket(value)
    return name.lower(), given


def join_spec(name: str, given: dict[str, str]) -> str:
    # Square brackets let a value hold commas, as a path or another SPEC may.
    values = (f"[{v}]" if len(_split_outside_brackets(v, ",")) > 1 else v for v in given.values())
    return ",".join([name, *map("{}={}".format, given, values)])


def split_list(value: str) -> list[str]:
    """Split a value whose parts are joined by `+`."""
    return [_unbracket(part) for part in _split_outside_brackets(value, "+")]


def _split_outside_brackets(text: str, separator: str) -> list[str]:
    parts, depth = [""], 0
    for character in text:
        depth += (character == "[") - (character == "]")
        if character == separator and depth <= 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts]


def _unbracket(value: str) -> str:
    whole = value.startswith("[") and value.endswith("]") and len(_split_outside_brackets(value, "+")) == 1
    return value[1:-1] if whole else value
