"""A command gets its arguments and flags from the options of its Python function."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args

from typer import Argument, Option

from textverdict.cli.feedback import feedback, print_json
from textverdict.errors import InputError
from textverdict.options.flags import Flag, choices_of, flags_of
from textverdict.options.shared import default_folder

T = TypeVar("T")
# These two flags say only how the terminal shows a result, so no Python function has them.
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Show no progress or notices, only warnings.")]


@dataclass(frozen=True)
class Invocation:
    """This is what the user typed, with the flags turned into keywords."""

    keywords: dict[str, Any]
    json: bool
    quiet: bool

    def out_folder(self, command: str) -> Path:
        data = self.keywords["data"]
        return Path(
            self.keywords["out"] or default_folder(data[0] if isinstance(data, list) else data, command)
        )

    def run(self, function: Callable[..., T], **more: Any) -> T:
        with feedback(self.quiet) as progress:
            if "progress" in signature(function).parameters:
                more["progress"] = progress
            return function(**self.keywords | more)

    def show(self, result: T, as_text: Callable[[T], None]) -> None:
        (print_json if self.json else as_text)(result)


def command(
    function: Callable[..., object], *, json: bool = True
) -> Callable[[Callable[[Invocation], None]], Callable[..., None]]:
    """Make a Typer command that has the options of `function`, and its first sentence as the help."""
    flags, declared = flags_of(vars(function)["options_type"]), signature(function).parameters
    parameters = [_parameter(declared[name], *flags[name]) for name in declared if name in flags]
    for name, annotation in [("json", Json)] * json + [("quiet", Quiet)]:
        parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, default=False, annotation=annotation))

    def decorate(body: Callable[[Invocation], None]) -> Callable[..., None]:
        def run(*, json: bool = False, quiet: bool, **given: Any) -> None:
            body(
                Invocation({name: _keyword(name, flags[name][0], given[name]) for name in given}, json, quiet)
            )

        run.__name__, run.__doc__ = body.__name__, (function.__doc__ or "").partition("\n")[0]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        vars(run)["__signature__"] = Signature(parameters)
        return run

    return decorate


def _keyword(name: str, flag: Flag, given: Any) -> Any:
    if given and _refuses_repeats(flag):
        if len(set(given)) > 1:
            raise InputError(
                f"{_spelt(name, flag)} is given more than once ({', '.join(given)}), and takes one value. "
                + ("Join several 0/1 columns with commas." if name == "label_column" else "Choose one.")
            )
        given = given[0]
    given = flag.value_for(given)
    # Windows shells leave ~ for the program to expand.
    if (
        sys.platform == "win32"
        and flag.metavar in ("DATA", "FILE", "FOLDER", "MODEL")
        and isinstance(given, str)
    ):
        given = os.path.expanduser(given)  # noqa: PTH111 (a Path would respell dataset:NAME and the like)
    return given


def _refuses_repeats(flag: Flag) -> bool:
    """Someone who repeats a column or data flag means both values, so the last must not silently win."""
    return flag.metavar in ("COLUMN", "DATA") and not flag.many and not flag.argument


def _spelt(name: str, flag: Flag) -> str:
    return f"--{flag.name or name.replace('_', '-')}"


def _parameter(declared: Parameter, flag: Flag, kind: Any) -> Parameter:
    kinds = set(get_args(kind) or [kind])
    typed: Any = next((plain for plain in (str, bool, int, float) if plain in kinds), str)
    if flag.many or flag.several or _refuses_repeats(flag):
        typed = list[str]
    elif choices := choices_of(kind):
        typed = Literal[choices]
    default = None if flag.many else flag.value_for(declared.default)
    shown = (
        Argument(metavar=flag.metavar, help=flag.help)
        if flag.argument
        else Option(_spelt(declared.name, flag), metavar=flag.metavar, help=flag.help)
    )
    annotation: Any = Annotated[typed | None if default is None else typed, shown]
    return Parameter(declared.name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
