import gzip
import io
import json
import os
import subprocess
import sys
import tracemalloc

import polars as pl
import pytest
from data.readers.samples import TABLE, TEXTS, delimited

from textverdict.data.dataset import Aspect, Columns, Item
from textverdict.data.readers import ReadOptions, open_inputs


def read_all(source, **options):
    inputs = open_inputs(source, ReadOptions(**options))
    chunks = list(inputs.chunks())
    return inputs, [list(row) for c in chunks for row in c.rows], [item for c in chunks for item in c.items]


def test_cells_are_untouched_and_rows_keep_their_place(write):
    inputs, rows, items = read_all(write("id,text,,text\n007, Dry ,1.0,a\n008, ,NA,b\n"))
    assert inputs.columns == ("id", "text", "", "text 4")
    assert rows == [["007", " Dry ", "1.0", "a"], ["008", " ", "NA", "b"]]
    assert items == [Item(" Dry "), Item("")]


@pytest.mark.parametrize("name", ["texts.txt", "texts.csv"])
@pytest.mark.parametrize(
    "lines",
    [
        TEXTS,
        ["Dry, warm", "Wet, cold", "Big, light"],
        ["Thanks, review", "", "Fine; thanks"],
        ["Cost 1,200 pounds", "Weighs 2,5 kilos"],
        ["[sic] it leaks", "<3 this tent"],
        ["Short", "A much longer text than the first one.", "And another one of some length."],
        ["One line, no more"],
    ],
    ids=lambda lines: lines[0][:12],
)
def test_lines_with_commas_are_not_a_table(write, name, lines):
    assert [item.text for item in read_all(write("\n".join(lines) + "\n", name))[2]] == lines


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        TABLE.partition("\n")[2],
        delimited([("Review",), *zip(TEXTS, strict=True)]),
        "text\n" + "\n".join(TEXTS),
        delimited(enumerate(TEXTS), "\t"),
        delimited([("Nr", "Meinung"), *enumerate(TEXTS)], ";"),
        json.dumps(TEXTS),
    ],
    ids=lambda content: content[:12],
)
def test_tables_are_found_under_any_ending(write, content):
    assert [item.text for item in read_all(write(content, "data.txt"))[2]] == TEXTS


def test_remembered_columns_are_used(write):
    path = write(delimited([("note", "text"), ("Short one", TEXTS[0])]))
    assert read_all(path, remembered=Columns(text=("note",)))[2] == [Item("Short one")]


def test_typed_cells_keep_their_types(write, tmp_path):
    records = [{"id": 7, "text": "Dry", "user": {"age": 3}}, {"id": 8, "text": None, "user": None}]
    pl.DataFrame(records).write_parquet(parquet := tmp_path / "data.parquet")
    for source in (write("\n".join(map(json.dumps, records)), "data.jsonl"), parquet):
        assert read_all(source)[1:] == (
            [list(record.values()) for record in records],
            [Item("Dry"), Item("")],
        )


def test_aspects_come_only_when_asked_for(write):
    path = write("text,term\ntea and more tea,tea\ntea again,\ntea again,milk\n")
    assert [item.aspects for item in read_all(path)[2]] == [None] * 3
    inputs, _, items = read_all(path, task="aspect")
    assert [item.aspects for item in items] == [(Aspect(0, 3), Aspect(13, 16)), None, ()]
    assert "row 4" in inputs.source.warnings[0]
    records = [{"text": "tea", "aspects": ["tea"]}, {"text": "tea", "aspects": []}, {"text": "tea"}]
    assert [item.aspects for item in read_all(records, task="aspect")[2]] == [(Aspect(0, 3),), (), None]
    assert read_all(write("Hot $T$\ntea\n0\n", "a.seg"), task="aspect")[2] == [
        Item("Hot tea", (Aspect(4, 7),))
    ]


def test_later_records_may_name_their_aspects(write):
    path = write('{"text": "tea"}\n' * 10_000 + '{"text": "tea", "aspects": ["tea"]}\n', "data.jsonl")
    inputs, rows, items = read_all(path, task="aspect")
    assert (inputs.columns, rows[-1]) == (("text",), ["tea"])
    assert (items[0].aspects, items[-1].aspects) == (None, (Aspect(0, 3),))


@pytest.mark.parametrize(
    ("header", "line"), [("", "Wet, {}"), ("id,text\n", '1,"Wet, {}"'), ("", '{{"text": "Wet, {}"}}')]
)
def test_a_slow_pipe_is_answered_line_by_line(monkeypatch, header, line):
    """The pipe stays open, so a reader that waited for more would raise instead of blocking."""
    source, sink = os.pipe()
    os.set_blocking(source, False)
    with os.fdopen(source) as stdin, os.fdopen(sink, "wb", buffering=0) as feed:
        monkeypatch.setattr(sys, "stdin", stdin)
        feed.write(f"{header}{line.format('café')}\n".encode())
        chunks = open_inputs("-").chunks()
        assert next(chunks).items == [Item("Wet, café")]
        for word in ("cold", "dark"):
            feed.write(f"{line.format(word)}\n".encode())
            assert next(chunks).items == [Item(f"Wet, {word}")]


@pytest.mark.parametrize("content", ["", "id,text\n"])
def test_no_rows_give_no_chunks(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    assert read_all("-")[2] == []


@pytest.mark.parametrize(("header", "line"), [("", "{}"), ("id,text\n", "1,{}"), ("", '{{"text": "{}"}}')])
def test_memory_stays_flat(write, header, line):
    content = header + (line.format("rain " * 400) + "\n") * 10_000
    path = write(gzip.compress(content.encode(), 1), "data.gz")
    tracemalloc.start()
    try:
        sizes = [len(chunk.items) for chunk in open_inputs(path).chunks()]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert sum(sizes) == 10_000
    assert sizes[0] <= 64
    assert peak < len(content) / 4


def test_a_plain_file_loads_no_heavy_library(write):
    script = (
        "import sys; from textverdict.data.readers import open_inputs, read_dataset;"
        "list(open_inputs(sys.argv[1]).chunks()); read_dataset(sys.argv[1]);"
        "print({'polars', 'pandas', 'python_calamine', 'charset_normalizer'} & set(sys.modules))"
    )
    result = subprocess.run([sys.executable, "-c", script, write(TABLE)], capture_output=True, check=True)
    assert result.stdout.strip() == b"set()"


def test_a_single_input_loads_none_of_the_file_libraries():
    script = (
        "import sys; from textverdict.data import audit, loading, readers; readers.parse_item('Dry');"
        "print({'chardet', 'clevercsv', 'py3langid', 'dateutil', 'pooch', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stdout.strip() == b"set()"
