import io
import json
import sys
import tarfile
import zipfile
from datetime import datetime
from types import SimpleNamespace

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from data.readers.samples import ROWS, TABLE, TEXTS, pairs, skipped

from textverdict.data.readers import from_lists, open_inputs, parse_item, read_dataset
from textverdict.errors import InputError

RECORDS = [{"text": text, "label": label} for text, label in ROWS]
FRAME = pd.DataFrame(RECORDS)
CLASS_FILES = {f"{label}/{number}.txt": text for number, (text, label) in enumerate(ROWS)}


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def tarred(files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return content.getvalue()


@pytest.fixture(params=["folder", "zip", "tar"])
def tree(request, write, tmp_path):
    def write_tree(files):
        if request.param != "folder":
            return write((zipped if request.param == "zip" else tarred)(files), "corpus.bin")
        for name, text in files.items():
            write(text, f"corpus/{name}")
        return tmp_path / "corpus"

    return write_tree


@pytest.mark.parametrize(
    "content",
    [
        *(
            FRAME.to_json(orient=orient)
            for orient in ("records", "columns", "index", "split", "values", "table")
        ),
        FRAME.to_json(orient="records", lines=True),
        json.dumps(FRAME.to_dict("list")),
        json.dumps({"count": 8, "results": RECORDS}, indent=2),
        "[\n" + ",\n".join(map(json.dumps, RECORDS)) + "\n]",
        "\n".join(json.dumps(record, indent=1) for record in RECORDS),
        json.dumps([{"id": 1, "post": {"body": text}, "meta": {"label": label}} for text, label in ROWS]),
        json.dumps(
            [
                {"data": {"text": text}, "annotations": [{"result": [{"value": {"choices": [label]}}]}]}
                for text, label in ROWS
            ]
        ),
        "".join(f"__label__{label} {text}\n" for text, label in ROWS),
    ],
    ids=lambda content: content[:20],
)
def test_text_formats_are_told_by_content(write, content):
    assert pairs(read_dataset(write(content, "data.txt"))) == ROWS


def test_a_broken_json_line_costs_only_itself(write):
    lines = [
        "// exported",
        *map(json.dumps, RECORDS),
        '{"text": "Cut \\ud83d", "label": "bad"}',
        '{"text": "Cu',
    ]
    dataset = read_dataset(write("\n".join(lines), "data.jsonl"))
    assert pairs(dataset) == [*ROWS, ("Cut \ufffd", "bad")]
    assert [where for where, _ in skipped(dataset)] == ["line 1", "line 11"]
    assert "line 10" in dataset.source.warnings[0]


def test_fasttext_with_several_labels(write):
    dataset = read_dataset(write("__label__a __label__b Both\n__label__a One\nNeither\n", "data.txt"))
    assert pairs(dataset) == [("Both", ("a", "b")), ("One", ("a",))]
    assert skipped(dataset)[0][0] == "line 3"


def test_a_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    path = tmp_path / "data.xlsx"
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as workbook:
        workbook.add_worksheet("Cover").write(0, 0, "What campers told us")
        sheet = workbook.add_worksheet("Answers")
        sheet.write(0, 1, "Summer")
        sheet.write_row(2, 1, ["Code", "Day", "Remark", "Mark"])
        for row, text in enumerate(TEXTS, 3):
            sheet.write_row(row, 1, [f"00{row}", datetime(2024, 5, 1 + row % 2, 9), text, 1.0 + row % 2])
    dataset = read_dataset(path)
    assert (dataset.texts, dataset.targets[:2], dataset.places[0]) == (TEXTS, ["2", "1"], 4)
    assert "'Answers'" in dataset.source.notices[0]
    assert next(open_inputs(path).chunks()).rows[0] == [None, "003", datetime(2024, 5, 2, 9), TEXTS[0], 2]


def test_an_opendocument_sheet(write):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(f"<table:table-row>{cell.format(a)}{cell.format(b)}</table:table-row>" for a, b in ROWS)
    files = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<office:document-content><table:table table:name="A">{rows}</table:table>'
        "</office:document-content>",
    }
    assert pairs(read_dataset(write(zipped(files), "data.ods"))) == ROWS


def test_parquet_and_frames(tmp_path, write):
    frame = pl.DataFrame(RECORDS)
    frame.write_parquet(path := tmp_path / "data[1].parquet")
    for source in (path, frame, frame.lazy(), FRAME, FRAME.astype("category"), RECORDS, ROWS):
        assert pairs(read_dataset(source)) == ROWS
    with pytest.raises(InputError, match="damaged"):
        read_dataset(write(path.read_bytes()[:-30], "cut.parquet"))


def test_missing_values_in_a_frame():
    dataset = read_dataset(pd.DataFrame({"text": [*TEXTS[:3], None], "label": [1.0, 0.0, float("nan"), 1.0]}))
    assert dataset.targets == ["1", "0"]
    assert skipped(dataset) == [("row 3", "no label"), ("row 4", "no text")]


@pytest.mark.parametrize("missing", [pd.NA, pd.NaT, float("nan")], ids=str)
def test_missing_values_in_records(missing):
    dataset = read_dataset([*RECORDS, {"text": missing, "label": "bad"}, {"text": "Dry", "label": missing}])
    assert skipped(dataset) == [("row 9", "no text"), ("row 10", "no label")]
    assert next(open_inputs(["Dry", missing]).chunks()).items[1].text == ""
    assert parse_item(missing).text == parse_item({"text": missing}).text == ""
    assert parse_item({"text": "Dry", "aspects": missing}).aspects is None
    with pytest.raises(InputError, match="missing"):
        from_lists(["Dry"], [missing])


def test_class_label_names_of_a_hugging_face_data_set():
    class HubDataset(dict):
        column_names = ("text", "label")

    source = HubDataset(text=TEXTS[:3], label=[1, 0, -1])
    source.features = {"text": object(), "label": SimpleNamespace(names=["bad", "good"])}
    assert pairs(read_dataset(source)) == ROWS[:2]


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(TABLE.encode("utf-16"))))
    assert pairs(read_dataset("-")) == ROWS


def test_a_folder_per_class(tree):
    strays = {
        "README.md": "About",
        "good/.DS_Store": "x",
        "__MACOSX/good/._0.txt": "x",
        "bad/x.pdf": "%PDF-1",
    }
    files = {f"top/{name}": text for name, text in (CLASS_FILES | strays | {"bad/empty.txt": ""}).items()}
    dataset = read_dataset(tree(files))
    assert sorted(pairs(dataset)) == sorted(ROWS)
    assert skipped(dataset) == [("top/bad/x.pdf", "not a text file"), ("top/bad/empty.txt", "no text")]
    assert dataset.places[0] == "top/bad/1.txt"
    assert "README.md" in dataset.source.notices[0]


def test_train_and_test_folders(tree):
    files = {f"train/{name}": text for name, text in CLASS_FILES.items()}
    files |= {"train/unsup/0.txt": "No label", "train/urls.txt": "x", "test/Good/0.txt": "Warm enough"}
    dataset = read_dataset(tree(files))
    assert sorted(pairs(dataset)) == sorted(ROWS)
    assert pairs(dataset.test) == [("Warm enough", "good")]


def test_a_competition_download(tree):
    files = {
        "train.csv": TABLE,
        "test.csv": "id,text\n1,Warm enough\n",
        "sample_submission.csv": "id,label\n",
    }
    dataset = read_dataset(tree(files))
    assert (pairs(dataset), dataset.test) == (ROWS, None)
    assert "test.csv has no column of labels" in dataset.source.warnings[0]


def test_several_tables_are_not_guessed_between(tree):
    with pytest.raises(InputError, match=r"'june\.csv', 'may\.csv'"):
        read_dataset(tree({"may.csv": TABLE, "june.csv": TABLE}))
