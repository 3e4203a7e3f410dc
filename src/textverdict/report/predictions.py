"""Predictions in words, and as a page."""

from collections.abc import Iterable
from pathlib import Path

from textverdict.errors import InputError
from textverdict.runtime.model import Model
from textverdict.runtime.prediction import AspectPrediction, Prediction
from textverdict.runtime.streaming import Labelled, words_in_favour

MOST_ON_A_PAGE = 500


def describe(prediction: Prediction) -> str:
    if prediction.aspects is not None:
        return "; ".join(f"{a.term}: {a.label} ({_grounds(a)})" for a in prediction.aspects) or "(no aspects)"
    if prediction.confidence is None:
        return "(no text)"
    label = prediction.label if prediction.labels is None else "; ".join(prediction.labels) or "(no labels)"
    return f"{label} ({_grounds(prediction)})"


def write_page(
    model: Model, batches: Iterable[Labelled], path: Path, *, overwrite: bool, explained: bool
) -> list[Labelled]:
    from textverdict.data.writers import whole_output
    from textverdict.report.pages import render

    with whole_output(path, overwrite=overwrite) as draft:
        done: list[Labelled] = []
        for batch in batches:
            done.append(batch)
            if sum(len(each.items) for each in done) > MOST_ON_A_PAGE:
                raise InputError(
                    f"A page holds {MOST_ON_A_PAGE} rows, and the input has more. Write a .csv or .xlsx."
                )
        rows = [
            (item.text, p) for batch in done for item, p in zip(batch.items, batch.predictions, strict=True)
        ]
        page = render(
            "predictions.html",
            model=model.spec.split(",")[0],
            rows=rows,
            explained=explained,
            describe=describe,
        )
        draft.write_text(page, encoding="utf-8")
    return done


def _grounds(rated: Prediction | AspectPrediction) -> str:
    words = words_in_favour(rated)
    parts = f"{rated.confidence:.0%}", "not accepted" * (rated.accepted is False), words and f"for {words}"
    return ", ".join(filter(None, parts))
