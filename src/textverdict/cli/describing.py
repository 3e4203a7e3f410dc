"""These commands only describe: inspect and models."""

import sys
from dataclasses import fields
from json import dumps
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from textverdict import api
from textverdict.cli.binding import Invocation, Json, command
from textverdict.cli.feedback import print_json
from textverdict.errors import UnavailableError

if TYPE_CHECKING:
    from textverdict.models.catalogue import Entry


@command(api.inspect)
def inspect(call: Invocation) -> None:
    from textverdict.report.terminal import Printer

    found, printer = call.run(api.inspect), Printer()
    if found.rows is not None:
        sys.stdout.writelines(dumps(row) + "\n" for row in found.rows)
        return
    call.show(found, printer.inspection)
    if (path := call.keywords["disputed"]) and not call.json:
        printer.line(f"{found.disputed:,} labels look wrong to models that had not seen them: see {path}.")


def models(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Explain this model's settings.")] = None,
    json: Json = False,
) -> None:
    """List every model, its tasks, its settings and their defaults."""
    from textverdict.models.catalogue import CATALOGUE, entry_for
    from textverdict.models.spec import spell
    from textverdict.report.terminal import Printer

    described = [_describe(entry) for entry in ([entry_for(name)] if name else CATALOGUE.values())]
    if json:
        print_json(described)
        return
    printer = Printer()
    for model in described:
        settings = model["settings"]
        printer.line(f"{model['name']} ({', '.join(model['tasks'])})", "bold")
        printer.line(f"  {model['summary']} {model['unavailable'] or ''}")
        if name and settings:
            defaults, abouts = (
                [spell(facts[key]) for facts in settings.values()] for key in ("default", "about")
            )
            printer.table({"setting": list(settings), "default": defaults, "meaning": abouts}, left=3)
        elif settings:
            printer.line(
                "  " + " ".join(f"{key}={spell(facts['default'])}" for key, facts in settings.items()), "dim"
            )
        printer.line()
    if not name:
        printer.line("'textverdict models NAME' says what each setting means.")


def _describe(entry: "Entry") -> dict[str, Any]:
    from textverdict.models.catalogue import learner_type

    described = {"name": entry.name, "tasks": entry.tasks, "family": entry.family, "summary": entry.summary}
    try:
        kind = learner_type(entry.name).settings_type
    except UnavailableError as error:
        return described | {"settings": {}, "unavailable": str(error)}
    settings = {
        field.name: {"default": field.default, "about": kind.info(field.name).about} for field in fields(kind)
    }
    return described | {"settings": settings, "unavailable": None}
