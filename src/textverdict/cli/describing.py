"""The commands that only describe: inspect and models."""

import sys
from dataclasses import fields
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from textverdict.cli import flags
from textverdict.cli.feedback import feedback, print_json
from textverdict.errors import UnavailableError

if TYPE_CHECKING:
    from textverdict.data.readers import ReadOptions
    from textverdict.models.catalogue import Entry


@flags.reads_data
def inspect(
    reading: "ReadOptions",
    data: flags.Data,
    test: Annotated[str | None, Option(metavar="DATA", help="A test set to check against the data.")] = None,
    rows: Annotated[bool, Option("--rows", help="Print the examples as JSON Lines.")] = False,
    disputed: Annotated[
        Path | None, Option(metavar="FILE", help="Write the likely wrong labels to a .csv or .xlsx.")
    ] = None,
    overwrite: flags.Overwrite = False,
    json: flags.Json = False,
    quiet: flags.Quiet = False,
    seed: flags.Seed = 0,
    threads: flags.Threads = None,
) -> None:
    """Show what was read from a file, and what is wrong with it."""
    from textverdict.data.loading import as_dataset
    from textverdict.data.readers import example_rows
    from textverdict.experiment import inspect as workflow
    from textverdict.experiment.request import announce, reading_warnings
    from textverdict.report.terminal import Printer

    with feedback(quiet) as progress:
        if rows:
            dataset = as_dataset(data, reading)
            announce([dataset], reading_warnings([dataset]))
            sys.stdout.writelines(dumps(row) + "\n" for row in example_rows(dataset))
            return
        found = workflow.inspect(
            data,
            reading,
            test=test,
            disputed=disputed,
            overwrite=overwrite,
            seed=seed,
            threads=threads,
            progress=progress,
        )
    if json:
        print_json(found)
        return
    printer = Printer()
    printer.inspection(found)
    if disputed:
        printer.line(
            f"{found.disputed:,} labels look wrong to models that had not seen them: see {disputed}."
        )


def models(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Explain this model's settings.")] = None,
    json: flags.Json = False,
) -> None:
    """List every model, its tasks, its settings and their defaults."""
    from textverdict.models.catalogue import CATALOGUE, entry_for
    from textverdict.models.settings import spell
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
        field.name: {"default": field.default, "about": kind.facts(field.name).about}
        for field in fields(kind)
    }
    return described | {"settings": settings, "unavailable": None}
