"""This module turns the exports of Label Studio, Prodigy and spaCy into plain records.

doccano's exports are plain records already. Only its labels need care, which `labels` takes.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from textverdict.data.readers.cells import cell_text
from textverdict.data.readers.labels import answer_names
from textverdict.data.readers.reading import Reading, quoted

Record = Mapping[Any, Any]
# Each value comes with its line or record number.
Numbered = Sequence[tuple[int, Any]]
_NOT_ACCEPTED = {"reject": "the annotator rejected it", "ignore": "the annotator ignored it"}
_SPACY_KEYS = {"cats", "entities", "spans"}


def plain_records(values: Numbered, reading: Reading) -> Numbered:
    """Replace a tool's export by records of a text and its answer. Other values are left as they are."""
    records = [value for _, value in values if isinstance(value, dict)]
    if any(map(_is_label_studio_task, records)):
        return list(_from_label_studio(values, reading))
    if any(is_spacy_pair(value) for _, value in values[:10]) or any("paragraphs" in r for r in records[:10]):
        values = [(place, record) for place, value in values for record in _spacy_documents(value)]
        records = [value for _, value in values if isinstance(value, dict)]
    if not reading.labelled:
        return values
    if any(map(_is_prodigy_task, records)):
        return _from_prodigy(values, reading)
    if any(isinstance(record.get("cats"), dict) and record["cats"] for record in records):
        return _from_cats(values, reading)
    return values


def records_in(value: object) -> list[Record]:
    return [entry for entry in value if isinstance(entry, dict)] if isinstance(value, list) else []


def _is_label_studio_task(value: object) -> bool:
    return (
        isinstance(value, dict)
        and isinstance(value.get("data"), dict)
        and ("annotations" in value or "completions" in value)
    )


def _from_label_studio(values: Numbered, reading: Reading) -> Iterator[tuple[int, object]]:
    tasks = [(place, task) for place, task in values if _is_label_studio_task(task)]
    answers = {place: _chosen_answer(task, place, reading) for place, task in tasks}
    fields = dict.fromkeys(name for answer in answers.values() for name in answer or ())
    questions = [name for name in fields if name != "aspects"]
    # The answer to a project's only question is the label, unless the user asks for it by name.
    is_label = len(questions) == 1 and questions[0] != reading.options.label_column
    for place, task in values:
        if place not in answers:
            yield place, task
        elif (answer := answers[place]) is None and fields and reading.labelled:
            reading.skip(place, "the task has no annotation, or only cancelled ones")
        else:
            record = dict(task["data"])
            for name in fields:
                column = "label" if is_label and name != "aspects" else name
                record[column] = None if answer is None else answer.get(name, [])
            yield place, record


def _chosen_answer(task: Record, place: int, reading: Reading) -> Record | None:
    """Choose a task's annotation: the ground truth, else the commonest, else the last."""
    annotations = records_in(task.get("annotations") or task.get("completions"))
    annotations = [one for one in annotations if not (one.get("was_cancelled") or one.get("skipped"))]
    answers = list(map(_answer, [one for one in annotations if one.get("ground_truth")] or annotations))
    keys = [str(sorted((name, sorted(map(str, given))) for name, given in one.items())) for one in answers]
    votes = Counter(keys)
    if len(votes) > 1:
        reading.warn_at(place, "Where annotators disagree, the commonest answer was read, or else the last")
    return answers[max(range(len(keys)), key=lambda n: (votes[keys[n]], n))] if answers else None


def _answer(annotation: Record) -> dict[str, list[object]]:
    """Return an annotation's labels under the name of each question, and its spans under `aspects`."""
    answer: dict[str, list[object]] = {}
    regions: dict[str, dict[str, object]] = {}
    for number, result in enumerate(records_in(annotation.get("result"))):
        if not isinstance(value := result.get("value"), dict):
            continue
        names = answer_names(value)
        if "start" in value or "labels" in value:
            # A choice that is made for each region shares the region's id, and is what rates it.
            key = f"{result.get('id', number)} {value.get('start')}"
            span = regions.setdefault(key, {name: value.get(name) for name in ("text", "start", "end")})
            span["label"] = names or span.get("label") or value.get("labels")
        elif names:
            answer.setdefault(str(result.get("from_name", "label")), []).extend(names)
    return answer | {"aspects": [*regions.values()]} if regions else answer


def _decision(task: object) -> str:
    return cell_text(task.get("answer")).strip().casefold() if isinstance(task, dict) else ""


def _is_prodigy_task(record: Record) -> bool:
    return _decision(record) in ("accept", "reject", "ignore") and any(
        key in record for key in ("_input_hash", "_task_hash", "label", "accept", "spans")
    )


def _from_prodigy(values: Numbered, reading: Reading) -> Numbered:
    tasks = [task for _, task in values if isinstance(task, dict)]
    has_spans = any(task.get("spans") and "label" not in task for task in tasks)
    kept = []
    accepted: dict[str, list[object]] = {}
    for place, task in values:
        if (decision := _decision(task)) != "accept":
            reading.skip(
                place, _NOT_ACCEPTED.get(decision, f"its answer is {quoted(decision)}, not 'accept'")
            )
            continue
        record = {
            k: v for k, v in task.items() if k not in ("accept", "options", "spans", "tokens", "versions")
        }
        if has_spans:
            record["spans"] = [
                s for s in records_in(task.get("spans")) if s.get("answer", "accept") == "accept"
            ]
        if isinstance(task.get("accept"), list):
            # An option's id is its label, unless the id is only a number.
            texts = {str(option.get("id")): option.get("text") for option in records_in(task.get("options"))}
            record["label"] = [i if isinstance(i, str) else texts.get(str(i)) or i for i in task["accept"]]
        elif "label" in task and "_input_hash" in task:
            # Binary questions ask one annotator about one text once for each label.
            key = cell_text([task.get(name) for name in ("text", "_annotator_id", "_session_id")])
            labels = accepted.setdefault(key, [])
            if labels and task["label"] not in labels:
                labels.append(task["label"])
                reading.skip(place, "its label was added to an earlier answer about the same text")
                continue
            if not labels:
                labels.append(task["label"])
            record["label"] = labels
        kept.append((place, record))
    return kept


def is_spacy_pair(value: object) -> bool:
    """Say whether `value` is a text and its annotations, as in `("Nice", {"cats": {...}})`."""
    return (
        isinstance(value, list | tuple)
        and len(value) == 2
        and isinstance(value[1], dict)
        and not _SPACY_KEYS.isdisjoint(value[1])
    )


def _spacy_documents(value: Any) -> Iterator[object]:
    """Yield the records in a text-and-annotations pair, or in a document of spaCy's JSON training format."""
    paragraphs = records_in(value.get("paragraphs")) if isinstance(value, dict) else []
    if is_spacy_pair(value):
        yield {"text": value[0], **value[1]}
    elif not any("raw" in paragraph for paragraph in paragraphs):
        yield value
    else:
        for paragraph in paragraphs:
            cats = {str(cat.get("label")): cat.get("value") for cat in records_in(paragraph.get("cats"))}
            yield {"text": paragraph.get("raw"), "cats": cats, "entities": paragraph.get("entities")}


def _from_cats(values: Numbered, reading: Reading) -> Numbered:
    """Read spaCy's `cats`, in which a label applies from a score of 0.5."""
    if (reading.options.label_column or "").startswith("cats."):
        return values
    sets = {
        index: [name for name, score in cats.items() if isinstance(score, int | float) and score >= 0.5]
        for index, (_, value) in enumerate(values)
        if isinstance(value, dict) and isinstance(cats := value.get("cats"), dict) and cats
    }
    column = "label" if all(len(labels) == 1 for labels in sets.values()) else "labels"
    column = "cats" if reading.options.label_column == "cats" else column
    return [
        (place, {**value, "cats": None, column: sets[index]} if index in sets else value)
        for index, (place, value) in enumerate(values)
    ]
