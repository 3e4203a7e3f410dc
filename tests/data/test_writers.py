import csv
import json
import os
import zipfile
from datetime import UTC, date, datetime, timedelta, timezone

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from textverdict.data.writers import ENDINGS, open_writer, parquet, xlsx
from textverdict.errors import InputError

every_format = pytest.mark.parametrize("ending", ENDINGS)
needs_permissions = pytest.mark.skipif(
    os.name != "posix" or os.geteuid() == 0, reason="file permissions do not bind this user"
)


def write(path, columns, *chunks, overwrite=False):
    with open_writer(path, columns, overwrite=overwrite) as writer:
        for chunk in chunks:
            writer.write(iter(chunk))
    return path


def read(path):
    """The header and the rows, by readers that share nothing with the writers."""
    if path.suffix == ".xlsx":
        return CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()
    if path.suffix == ".parquet":
        frame = pl.read_parquet(path.read_bytes())
        return [frame.columns, *map(list, frame.rows())]
    if path.suffix == ".jsonl":
        records = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
        return [list(records[0]), *(list(record.values()) for record in records)]
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


@every_format
def test_columns_order_and_text_survive(tmp_path, ending):
    rows = [["007", 'a "b",\tc\nd'], ["1.50", "很好 😀"], ["-1", " NA "], ["1e5", "x\u2028y\x85z"]]
    folder = tmp_path / "a=1 [old]"
    folder.mkdir()
    path = write(folder / f"out{ending}", ["id", "text"], rows[:1], [], rows[1:])
    assert read(path) == [["id", "text"], *rows]
    assert list(folder.iterdir()) == [path]


@pytest.mark.parametrize("ending", [".csv", ".tsv", ".jsonl", ".parquet"])
@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    rows=st.lists(
        st.lists(st.text(st.characters(codec="utf-8", exclude_characters="=+-@")), min_size=2, max_size=2),
        min_size=1,
    )
)
def test_any_text_reads_back(tmp_path_factory, ending, rows):
    assert read(write(tmp_path_factory.mktemp("any") / f"out{ending}", ["a", "b"], rows))[1:] == rows


@every_format
def test_repeated_and_blank_names_lose_no_column(tmp_path, ending):
    columns = ["a", "a", "", "a_2", "", "^a.*$", "*"]
    header, row = read(write(tmp_path / f"out{ending}", columns, [list("tuvwxyz")]))
    assert row == list("tuvwxyz")
    renamed = ["a", "a_3", "column_3", "a_2", "column_5", "^a.*$", "*"]
    assert header == (renamed if ending in (".jsonl", ".parquet") else columns)


DAY, MOMENT = date(2024, 2, 29), datetime(2024, 2, 29, 13, 5, 9)
TYPED = [None, -3, 0.25, True, DAY, MOMENT, ["é", "b"], {"k": [1]}]


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        (".csv", ["", "-3", "0.25", "true", "2024-02-29", "2024-02-29 13:05:09", '["é", "b"]', '{"k": [1]}']),
        (".xlsx", ["", -3, 0.25, True, DAY, MOMENT, '["é", "b"]', '{"k": [1]}']),
        (".jsonl", [None, -3, 0.25, True, "2024-02-29", "2024-02-29T13:05:09", ["é", "b"], {"k": [1]}]),
        (".parquet", [None, -3, 0.25, True, DAY, MOMENT, ["é", "b"], '{"k": [1]}']),
    ],
)
def test_typed_cells(tmp_path, ending, expected):
    assert read(write(tmp_path / f"out{ending}", list("abcdefgh"), [TYPED]))[1] == expected


@every_format
def test_half_an_emoji_costs_one_character(tmp_path, ending):
    assert read(write(tmp_path / f"out{ending}", ["text"], [["cut \ud83d"]]))[1] == ["cut \ufffd"]


@pytest.mark.parametrize("ending", [".csv", ".xlsx", ".parquet"])
def test_no_rows_leaves_the_header(tmp_path, ending):
    assert read(write(tmp_path / f"out{ending}", ["a", "b"])) == [["a", "b"]]


def test_csv_is_marked_and_holds_no_formula(tmp_path):
    formulas = ["=1+1", "+44 20 7946", "- item", "@user hi", "\t=A1", "-1+2"]
    harmless = ["-1", "+2.5", "-1,5", "-3e-7", "-.5", "-5%", "a=b"]
    path = write(tmp_path / "out.csv", ["=head"], [[text] for text in formulas + harmless])
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    assert [cell for (cell,) in read(path)] == ["'=head", *("'" + text for text in formulas), *harmless]


def test_xlsx_holds_no_formula_or_link(tmp_path):
    row = ["=1+1", "{=A1}", "https://example.com", "<r>a & b</r>", "bell\x07"]
    path = write(tmp_path / "out.xlsx", list("abcde"), [row])
    assert read(path)[1] == row
    with zipfile.ZipFile(path) as archive:
        sheet = archive.read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet
    assert b"hyperlink" not in sheet


def test_xlsx_writes_as_text_what_excel_would_spoil(tmp_path):
    row = [1234567890123456789, float("inf"), date(1850, 1, 2), MOMENT.replace(tzinfo=UTC)]
    expected = ["1234567890123456789", "inf", "1850-01-02", "2024-02-29 13:05:09+00:00"]
    assert read(write(tmp_path / "out.xlsx", list("abcd"), [row]))[1] == expected


def test_xlsx_cell_limit_is_named(tmp_path):
    assert read(write(tmp_path / "fits.xlsx", ["text"], [["x" * 32_767]]))[1] == ["x" * 32_767]
    with pytest.raises(InputError, match=r"Row 3 of out.xlsx .* 32,768 characters in column 'text'.*\.csv"):
        write(tmp_path / "out.xlsx", ["text"], [["short"], ["😀" * 16_384]])
    assert not (tmp_path / "out.xlsx").exists()


def test_xlsx_row_and_column_limits_are_named(tmp_path, monkeypatch):
    monkeypatch.setattr(xlsx, "MAX_ROWS", 3)
    write(tmp_path / "fits.xlsx", ["a"], [[1], [2]])
    with pytest.raises(InputError, match="more rows than the 3"):
        write(tmp_path / "out.xlsx", ["a"], [[1], [2]], [[3]])
    with pytest.raises(InputError, match="16,385 columns"):
        write(tmp_path / "out.xlsx", ["a"] * 16_385)


def test_jsonl_is_strict_json(tmp_path):
    path = write(tmp_path / "out.jsonl", ["a", "b"], [[float("nan"), {"x": [float("inf"), 1.5]}]])
    assert path.read_text() == '{"a": null, "b": {"x": [null, 1.5]}}\n'


def test_parquet_types_fit_every_chunk(tmp_path):
    zoned = MOMENT.replace(tzinfo=timezone(timedelta(hours=2)))
    first, second = [None, 1, 7, 2**60 + 1, [], zoned], [5, 0.5, "007", 0.5, ["a"], None]
    frame = pl.read_parquet(write(tmp_path / "out.parquet", list("abcdef"), [first], [second]))
    assert frame.dtypes[:5] == [pl.Int64, pl.Float64, pl.String, pl.String, pl.List(pl.String)]
    assert frame.rows() == [(None, 1.0, "7", str(2**60 + 1), [], zoned), (5, 0.5, "007", "0.5", ["a"], None)]


def test_parquet_keeps_the_order_of_many_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_ROWS", 4)
    rows = [[number] for number in range(50)]
    assert read(write(tmp_path / "out.parquet", ["n"], rows))[1:] == rows


@pytest.mark.parametrize(
    ("name", "overwrite", "message"),
    [
        ("out.xls", True, r"End its name with \.csv, \.tsv, \.xlsx, \.jsonl or \.parquet"),
        ("missing/out.csv", True, "there is no folder"),
        ("old.csv", False, "already exists. Add --overwrite"),
        ("folder.csv", True, "it is a folder"),
        ("x" * 300 + ".csv", True, "Cannot write"),
    ],
    ids=["ending", "no folder", "exists", "folder", "long name"],
)
def test_refused_on_opening(tmp_path, name, overwrite, message):
    (tmp_path / "old.csv").write_text("old")
    (tmp_path / "folder.csv").mkdir()
    with pytest.raises(InputError, match=message), open_writer(tmp_path / name, ["a"], overwrite=overwrite):
        pytest.fail("the work started")


@needs_permissions
def test_read_only_places_are_refused(tmp_path):
    (tmp_path / "locked").mkdir(mode=0o500)
    (tmp_path / "old.csv").touch(mode=0o400)
    with pytest.raises(InputError, match="Choose another folder"):
        write(tmp_path / "locked" / "out.csv", ["a"])
    with pytest.raises(InputError, match="read-only"):
        write(tmp_path / "old.csv", ["a"], overwrite=True)


@every_format
def test_the_old_file_stays_until_the_new_one_is_whole(tmp_path, ending):
    path = tmp_path / f"out{ending}"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), open_writer(path, ["a"], overwrite=True) as writer:
        writer.write([["new"]])
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]
    assert read(write(path, ["a"], [["new"]], overwrite=True)) == [["a"], ["new"]]


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_overwriting_keeps_a_link_and_the_mode(tmp_path):
    real, link = tmp_path / "real.csv", tmp_path / "link.csv"
    real.touch(mode=0o600)
    link.symlink_to(real)
    write(link, ["a"], overwrite=True)
    assert read(real) == [["a"]]
    assert real.stat().st_mode & 0o777 == 0o600


def test_a_row_of_the_wrong_width_is_an_error(tmp_path):
    with pytest.raises(ValueError, match="1 cells, but the table has 2"):
        write(tmp_path / "out.csv", ["a", "b"], [["x"]])
