import csv
import json
import os

import polars as pl
import xlsxwriter
from data.readers.samples import ROWS, delimited, pairs
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from textverdict.data.readers import example_rows, open_inputs, read_dataset

seeded = settings(
    max_examples=int(os.environ.get("EXAMPLES", 80)),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
fragments = st.sampled_from(
    [*",;|\t\"\n\r'\\ ", '""', "\r\n", "tea", "good", "NA", "1", "é", "茶", "😋", "\x85", "=", "{"]
)
cells = st.lists(fragments, max_size=8).map("".join)
texts = cells.filter(str.strip)
labels = st.sampled_from(["good", "bad", "so so", "NA"])
tables = st.lists(st.tuples(texts, labels), min_size=1, max_size=12)


@seeded
@given(
    rows=tables,
    separator=st.sampled_from(",;|\t"),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be"]),
    order=st.sampled_from([1, -1]),
)
def test_any_table_in_any_dialect_reads_back_equal(write, rows, separator, end, quoting, encoding, order):
    content = delimited([row[::order] for row in [("text", "label"), *rows]], separator, end, quoting)
    path = write(content, encoding=encoding)
    assert pairs(read_dataset(path)) == rows
    assert [item.text for chunk in open_inputs(path).chunks() for item in chunk.items] == [a for a, _ in rows]


@seeded
@given(rows=tables, kind=st.sampled_from(["json", "jsonl", "parquet", "xlsx"]))
def test_any_table_in_any_typed_format_reads_back_equal(tmp_path, rows, kind):
    path = tmp_path / f"data.{kind}"
    frame = pl.DataFrame(rows, schema=["text", "label"], orient="row")
    if kind == "xlsx":
        with xlsxwriter.Workbook(path) as workbook:
            sheet = workbook.add_worksheet()
            for number, (text, label) in enumerate([frame.columns, *rows]):
                sheet.write_string(number, 0, text)
                sheet.write_string(number, 1, label)
    else:
        {"json": frame.write_json, "jsonl": frame.write_ndjson, "parquet": frame.write_parquet}[kind](path)
    assert pairs(read_dataset(path)) == rows


@seeded
@given(rows=st.lists(st.tuples(cells, labels | st.sampled_from(["", " "])), max_size=12))
def test_every_row_is_an_example_or_skipped(write, rows):
    dataset = read_dataset(write(delimited([("text", "label"), *ROWS, *rows])))
    filled = sum(bool("".join(row).strip()) for row in rows)
    assert len(dataset) + len(dataset.source.skipped) == len(ROWS) + filled


words = st.sampled_from(["tea", "Tea", "teapot", "😋", "茶", "café", "NULL"])
offsets = st.none() | st.integers(-1, 20)
mentions = st.tuples(st.lists(words, min_size=1, max_size=4).map(" ".join), words, offsets, offsets)


@seeded
@given(rows=st.lists(st.tuples(mentions, st.sampled_from(["pos", "neg", "conflict", ""])), max_size=12))
def test_every_span_is_an_example_or_skipped_and_selects_its_term(write, rows):
    sound = [(f"Hot milk {number}", "milk", 4, 8, "pos") for number in range(20)]
    table = [*sound, *((*mention, label) for mention, label in rows)]
    dataset = read_dataset(write(delimited([("text", "term", "start", "end", "label"), *table])))
    assert dataset.examples + len(dataset.source.skipped) == len(table)
    asked = {(text, term.casefold()) for text, term, *_ in table}
    for text, aspects in pairs(dataset):
        assert all((text, text[aspect.start : aspect.end].casefold()) in asked for aspect in aspects)
    lines = write("".join(json.dumps(row) + "\n" for row in example_rows(dataset)), "rows.jsonl")
    assert pairs(read_dataset(lines)) == pairs(dataset)


@seeded
@given(rows=tables | st.lists(st.tuples(texts, st.lists(labels, unique=True).map(tuple)), min_size=1))
def test_example_rows_read_back_equal(write, rows):
    key = "label" if isinstance(rows[0][1], str) else "labels"
    dataset = read_dataset([{"text": text, key: target} for text, target in rows])
    lines = write("".join(json.dumps(row) + "\n" for row in example_rows(dataset)), "rows.jsonl")
    assert pairs(read_dataset(lines)) == rows
