"""This module says what the labelling page shows: the card, the labels, the score and its chart."""

from functools import lru_cache
from pathlib import PureWindowsPath
from typing import Any

from textverdict.labelling.record import Event
from textverdict.labelling.score import Score
from textverdict.labelling.session import Session
from textverdict.records import to_json
from textverdict.report.charts import Chart, linear_axis
from textverdict.report.pages import render

_FEWEST_TO_SHOW = 5


def page_state(session: Session, tab: str) -> dict[str, Any]:
    counts, labelled, skipped = session.counts()
    advice, card = session.advice, session.card(tab)
    return {
        "name": PureWindowsPath(session.name).name,
        "multilabel": session.multilabel,
        "labels": [
            {"name": name, "count": counts[name], "description": description}
            for name, description in session.record.state.described().items()
        ],
        "card": to_json(card),
        "texts": len(session.texts.texts),
        "labelled": labelled,
        "skipped": skipped,
        "last": _in_words(session.last_action(tab)),
        "model": advice.model,
        "warning": advice.warning,
        "score": _score_panel(advice.score, session.multilabel),
    }


def _in_words(event: Event | None) -> str | None:
    if event is None:
        return None
    names, answers = event.names or (), event.answers or ()
    if event.kind == "answer":
        labels = answers[0].labels
        return "Skipped a text" if labels is None else f"Saved as {'; '.join(labels) or 'having no label'}"
    if event.kind == "group":
        return f"Named a group {names[0]}" if names else "Discarded a group"
    if event.kind == "rename":
        return f"{names[0]} is now {names[1]}"
    return f"Added {names[0]}" if names else "Left the groups"


@lru_cache(maxsize=1)
def _score_panel(score: Score | None, multilabel: bool) -> str:
    """Return the panel as HTML. It holds numbers alone, and nothing that a user wrote."""
    if score is None or score.texts < _FEWEST_TO_SHOW:
        return render("label-score.html", score=None, fewest=_FEWEST_TO_SHOW)
    curve = score.curve
    chart = Chart(
        "Accuracy on the random texts, against the labels given",
        linear_axis("labels given", [0, max(curve[-1].labels, 5)]),
        linear_axis("accuracy", [edge for point in curve for edge in point.interval], percent=True),
    )
    for point in curve:
        chart.line([(point.labels, edge) for edge in point.interval], "chosen whisker", dotted=False)
    chart.line([(point.labels, point.accuracy) for point in curve], "chosen")
    return render("label-score.html", score=score, curve=chart, multilabel=multilabel)
