import json

import pandas as pd
import pytest
import xlsxwriter
from data.readers.samples import ROWS, TEXTS, delimited, pairs, skipped, spans

from textverdict.data.readers import ReadOptions, open_inputs, read_dataset
from textverdict.errors import InputError

SETS = [("wet", "cold"), ("wet",), ("cold",), ("torn",)] * 2
SENTENCE = "Fine tea but slow service"
SPAN = {"start": 5, "end": 8}


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def annotation(*values, name="mood", **more):
    return {"result": [{"id": "r", "from_name": name, "value": value} for value in values], **more}


def task(text, *annotations, **data):
    return {"data": {"text": text, **data}, "annotations": list(annotations)}


def prodigy(text, answer="accept", **more):
    return {"text": text, "_input_hash": len(text), "_task_hash": 1, "answer": answer, **more}


def cats(label):
    return {"good": float(label == "good"), "bad": float(label == "bad")}


SINGLE = {
    "Label Studio": lambda t, y: task(t, annotation({"choices": [y]}), label="from the import"),
    "Label Studio, taxonomy": lambda t, y: task(t, annotation({"taxonomy": [[y]]}, {"text": ["A remark"]})),
    "Label Studio, ground truth": lambda t, y: task(
        t, annotation({"choices": [y]}, ground_truth=True), annotation({"choices": ["odd"]})
    ),
    "Label Studio, majority": lambda t, y: task(t, *(annotation({"choices": [c]}) for c in (y, y, "odd"))),
    "Label Studio, minimal": lambda t, y: {"text": t, "mood": y, "annotator": len(t) % 2, "lead_time": 2.5},
    "Label Studio, minimal taxonomy": lambda t, y: {"text": t, "mood": [{"taxonomy": [[y]]}]},
    "doccano": lambda t, y: {"id": len(t), "data": t, "label": [y], "Comments": []},
    "doccano, old": lambda t, y: {"text": t, "annotations": [{"label": y, "user": 1}], "meta": {}},
    "Prodigy, binary": lambda t, y: prodigy(t, label=y, spans=[{"start": 0, "end": 3, "label": y}]),
    "Prodigy, choice": lambda t, y: prodigy(t, options=[{"id": y, "text": y.upper()}], accept=[y]),
    "Prodigy, numbered": lambda t, y: prodigy(t, options=[{"id": len(y), "text": y}], accept=[len(y)]),
    "spaCy": lambda t, y: {"text": t, "cats": cats(y), "meta": {"rating": len(t) % 3}},
    "spaCy, scores": lambda t, y: {"text": t, "cats": {y: 0.9, "odd": 0.1}, "ents": []},
    "spaCy, pairs": lambda t, y: [t, {"cats": cats(y)}],
    "spaCy, training": lambda t, y: {
        "id": 0,
        "paragraphs": [{"raw": t, "cats": [{"label": k, "value": v} for k, v in cats(y).items()]}],
    },
    "spaCy, flattened": lambda t, y: {"text": t, **{f"cats.{k}": v for k, v in cats(y).items()}},
}
SEVERAL = {
    "Label Studio": lambda t, y: task(t, annotation({"choices": y})),
    "Label Studio, minimal": lambda t, y: {"text": t, "fault": {"choices": y} if len(y) > 1 else y[0]},
    "doccano": lambda t, y: {"text": t, "label": "#".join(y)},
    "Prodigy": lambda t, y: prodigy(t, accept=y),
    "spaCy": lambda t, y: {"text": t, "cats": {name: name in y for name in ("wet", "cold", "torn")}},
}
SPANS = {
    "Label Studio, choice per region": task(
        SENTENCE, annotation(SPAN | {"labels": ["Aspect"]}, SPAN | {"choices": ["pos"]})
    ),
    "Label Studio, minimal": {"text": SENTENCE, "label": [SPAN | {"text": "tea", "labels": ["pos"]}]},
    "doccano, relations": {
        "text": SENTENCE,
        "entities": [{"id": 1, "label": "pos", "start_offset": 5, "end_offset": 8}],
        "relations": [],
    },
    "Prodigy": prodigy(
        SENTENCE,
        tokens=[{"text": "Fine", "start": 0, "end": 4, "id": 0}],
        spans=[SPAN | {"label": "pos"}, {"start": 0, "end": 4, "label": "neg", "answer": "reject"}],
    ),
    "spaCy, pairs": [SENTENCE, {"entities": [[5, 8, "pos"]]}],
    "spaCy, span groups": {"text": SENTENCE, "sents": [SPAN], "spans": {"sc": [SPAN | {"label": "pos"}]}},
}


@pytest.mark.parametrize("dump", [json.dumps, lines])
@pytest.mark.parametrize("tool", SINGLE)
def test_one_label(write, tool, dump):
    path = write(dump([SINGLE[tool](*row) for row in ROWS]), "export.json")
    assert pairs(read_dataset(path)) == ROWS
    assert [item.text for chunk in open_inputs(path).chunks() for item in chunk.items] == TEXTS


@pytest.mark.parametrize("tool", SEVERAL)
def test_several_labels(write, tool):
    path = write(lines(map(SEVERAL[tool], TEXTS, SETS)), "export.jsonl")
    assert read_dataset(path).targets == SETS


@pytest.mark.parametrize("tool", SPANS)
def test_spans(write, tool):
    assert spans(read_dataset(write(json.dumps([SPANS[tool]]), "export.json"))) == [("tea", 5, "pos")]


def test_each_paragraph_of_a_spacy_document_has_its_own_cats():
    paragraphs = [SINGLE["spaCy, training"](*row)["paragraphs"][0] for row in ROWS]
    assert pairs(read_dataset([{"id": 0, "paragraphs": paragraphs}])) == ROWS


def test_label_studio_tasks_without_an_answer_are_skipped():
    cancelled = task("Skipped", annotation({"choices": ["odd"]}, was_cancelled=True), label="odd")
    predicted = task("Predicted") | {"predictions": [annotation({"choices": ["odd"]})]}
    records = [SINGLE["Label Studio"](*row) for row in ROWS]
    dataset = read_dataset([*records, cancelled, predicted, task("Left empty", annotation())])
    assert (pairs(dataset), len(skipped(dataset))) == (ROWS, 3)
    assert "cancelled" in skipped(dataset)[0][1]


def test_label_studio_questions_are_not_mixed():
    def both(text, label):
        asked = (
            annotation({"choices": [label]})["result"]
            + annotation({"rating": len(text) % 2 + 2}, name="heat")["result"]
        )
        return task(text, {"result": asked})

    records = [both(*row) for row in ROWS]
    with pytest.raises(InputError, match="'mood', 'heat'"):
        read_dataset(records)
    assert read_dataset(records, ReadOptions(label_column="heat")).labels == ("2", "3")


def test_prodigy_answers_that_were_not_accepted_are_skipped():
    records = [prodigy(text, label=label) for text, label in ROWS]
    dataset = read_dataset(
        [*records, prodigy("No", "reject", label="good"), prodigy("Eh", "ignore", label="bad")]
    )
    assert pairs(dataset) == ROWS
    assert skipped(dataset) == [
        ("row 9", "the annotator rejected it"),
        ("row 10", "the annotator ignored it"),
    ]


def test_prodigy_binary_answers_about_one_text_are_a_set():
    records = [
        prodigy(text, label=label) for text, labels in zip(TEXTS, SETS, strict=True) for label in labels
    ]
    assert read_dataset(records).targets == SETS


def test_prodigy_accepts_a_text_without_spans():
    assert read_dataset([SPANS["Prodigy"], prodigy("Nothing here")]).targets[1] == ()


ANSWERS = [(f"R_{n}x", ("IP", "Preview")[n % 2], label, text) for n, (text, label) in enumerate(ROWS)]
QUALTRICS = [("ResponseId", "Status", "Q1", "Q2"), ("Response ID", "Response Type", "Overall", "Say why.")]
SURVEYS = {
    "Qualtrics": [*QUALTRICS, [json.dumps({"ImportId": name}) for name in QUALTRICS[0]], *ANSWERS],
    "Qualtrics, two rows": [*QUALTRICS, *ANSWERS],
    "Qualtrics, questions only": [("Q1", "Q2"), ("How was it?", "Why?"), *(row[2:] for row in ANSWERS)],
    "SurveyMonkey": [
        ("Respondent ID", "Collector ID", "How was it?", "Tell us why."),
        ("", "", "Response", "Open-Ended Response"),
        *((100 + n, 7 + n % 2, label, text) for n, (text, label) in enumerate(ROWS)),
    ],
}


@pytest.mark.parametrize("tool", SURVEYS)
def test_a_surveys_header_rows_are_no_examples(write, tmp_path, tool):
    with xlsxwriter.Workbook(tmp_path / "survey.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for number, row in enumerate(SURVEYS[tool]):
            sheet.write_row(number, 0, row)
    path = write(delimited(SURVEYS[tool]))
    for source in (path, tmp_path / "survey.xlsx", pd.read_csv(path)):
        assert pairs(read_dataset(source)) == ROWS
        assert [item.text for chunk in open_inputs(source).chunks() for item in chunk.items] == TEXTS
