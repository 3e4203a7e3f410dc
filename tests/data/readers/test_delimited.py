import bz2
import csv
import gzip
import lzma

import pytest
from data.readers.samples import ROWS, TABLE, delimited, pairs, skipped

from textverdict.data.readers import ReadOptions, read_dataset
from textverdict.errors import InputError

BODY = TABLE.partition("\n")[2]
TABBED = "".join(f"{text}\t{label}\n" for text, label in ROWS)


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(BODY, id="no header"),
        pytest.param("".join(f"{label}\t{text}\n" for text, label in ROWS).rstrip(), id="label first"),
        pytest.param("sep=;\n" + delimited([("a", "b"), *ROWS], ";"), id="separator hint"),
        pytest.param("Camping survey,\n,\nSpring export,\n" + TABLE, id="padded titles"),
        pytest.param("Camping survey\n\n" + TABLE, id="bare title"),
        pytest.param("Reviews\n" + TABLE, id="title like a column name"),
        pytest.param("Exported by,Ann\nRows,8\n\n" + TABLE, id="titles of two cells"),
        pytest.param("What did you think of the tent?,Overall verdict\n" + BODY, id="questions"),
        pytest.param("0,1\n" + BODY, id="numbered header"),
        pytest.param(TABLE.replace("\n", "\r"), id="old Mac line ends"),
        pytest.param(TABLE.replace("\n", "\r\r\n"), id="doubled carriage returns"),
        pytest.param(TABLE.replace("\n", ",,\n"), id="empty columns"),
        pytest.param("text,label\n" + BODY.replace("\n", ",\n"), id="trailing separators"),
        pytest.param(TABLE + ",\n \n\x1a", id="blank rows and Ctrl-Z"),
        pytest.param("label, text\n" + "".join(f'{b}, "{a}"\n' for a, b in ROWS), id="blank after commas"),
        pytest.param(
            "text,label\n" + delimited((n, *row) for n, row in enumerate(ROWS, 1)), id="R row names"
        ),
    ],
)
def test_layouts_give_the_same_rows(write, content):
    dataset = read_dataset(write(content))
    assert pairs(dataset) == ROWS
    assert skipped(dataset) == []


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
def test_packing_is_told_by_content(write, pack):
    assert pairs(read_dataset(write(pack(TABLE.encode()), "data.bin"))) == ROWS


def test_places_are_rows_as_a_spreadsheet_shows_them(write):
    content = 'Survey\n\ntext,label\n"Two\nlines",good\n\n,bad\nNo label yet,\nFine by me,bad\ntext,label\n'
    dataset = read_dataset(write(content))
    assert list(dataset.places) == [4, 8]
    assert skipped(dataset) == [("row 6", "no text"), ("row 7", "no label"), ("row 9", "repeats the header")]


@pytest.mark.parametrize("filler", [0, 800], ids=["near the top", "far down"])
def test_stray_quote_marks_merge_no_rows(write, filler):
    odd = [('"Never again', "bad"), ("Fine for the money.", "good"), ('The porch is 30"', "good")]
    content = "text\tlabel\n" + TABBED * (filler + 1) + "".join(f"{a}\t{b}\n" for a, b in odd)
    assert pairs(read_dataset(write(content))) == ROWS * (filler + 1) + odd


def test_an_unclosed_quote_costs_no_row(write):
    dataset = read_dataset(write(TABLE + '"Half a thought,bad\n' + BODY))
    assert pairs(dataset) == [*ROWS, ('"Half a thought', "bad"), *ROWS]
    assert "row 10" in dataset.source.warnings[0]


def test_quoted_lines_that_look_like_rows_are_warned_of(write):
    dataset = read_dataset(write(TABLE + '"One,bad\nTwo",good\n'))
    assert dataset.texts[-1] == "One,bad\nTwo"
    assert "stray quote" in dataset.source.warnings[0]


def test_quote_marks_that_were_not_doubled_or_were_escaped(write):
    quoted = delimited([("text", "label"), *ROWS], quoting=csv.QUOTE_ALL)
    for written in ('"So "dry", they say","bad"\n', '"So \\"dry\\", they say","bad"\n'):
        assert pairs(read_dataset(write(quoted + written)))[-1] == ('So "dry", they say', "bad")


def test_a_first_text_may_be_longer_than_the_sample(write):
    rows = [("Wet, and cold\n" * 30_000, "bad"), *ROWS]
    assert pairs(read_dataset(write(delimited([("text", "label"), *rows])))) == rows


def test_quoted_cells_span_blocks(write):
    rows = [(f'Night {n}:\n"wet",\r\nagain', label) for n in range(6000) for label in ("good", "bad")]
    assert pairs(read_dataset(write(delimited([("text", "label"), *rows], end="\r\n")))) == rows


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("header", [[("text", "label")], []])
def test_unquoted_separators_go_back_into_the_text(write, order, header):
    dataset = read_dataset(write("".join(",".join(row[::order]) + "\n" for row in [*header, *ROWS])))
    assert pairs(dataset) == ROWS
    assert "joined again" in dataset.source.warnings[0]


def test_text_that_spilt_into_nameless_columns_is_joined(write):
    content = "v1,v2,,\n" + delimited((label, text, "", "") for text, label in ROWS) + "bad,Cold, wet,\n"
    assert pairs(read_dataset(write(content))) == [*ROWS, ("Cold, wet", "bad")]


def test_surplus_that_two_columns_could_hold_is_skipped(write):
    rows = [(f"About night number {n}", *row) for n, row in enumerate(ROWS)]
    dataset = read_dataset(write(delimited([("title", "text", "label"), *rows]) + "Cold, wet,And dark,bad\n"))
    assert pairs(dataset) == ROWS
    assert skipped(dataset)[0][0] == "row 10"


def test_only_line_ends_end_lines(write):
    text = "One\x85two\u2028three\x0cfour"
    assert read_dataset(write(TABBED + f"{text}\tbad\n")).texts[-1] == text


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        ("", {}, "data.csv is empty"),
        ("text,label\n", {}, "no rows"),
        ("text\nOne thing\nAnother thing\n", {}, "no column of labels"),
        (b"\x89PNG\r\n\x1a\n" + bytes(50), {}, "not text"),
        (gzip.compress(TABLE.encode())[:-20], {}, "damaged"),
        (TABLE, {"format": "dbase"}, "--format 'dbase'"),
        (TABLE, {"format": "xlsx"}, "--format"),
        (TABLE, {"encoding": "zlib"}, "--encoding 'zlib'"),
        (TABLE, {"label_column": "stars"}, "no column 'stars'; it has 'text', 'label'. Give --label-column"),
        (TABLE, {"task": "aspect"}, "--aspect-column"),
    ],
)
def test_refusals_say_what_to_do(write, content, options, words):
    with pytest.raises(InputError, match=words):
        read_dataset(write(content), ReadOptions(**options))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"nowhere\.csv does not exist"):
        read_dataset(tmp_path / "nowhere.csv")
