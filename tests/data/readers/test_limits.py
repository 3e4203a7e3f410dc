import gzip
import io
import tarfile
import zipfile

import pytest
import xlsxwriter
from data.readers.samples import TABLE, pairs, skipped

from textverdict.data.readers import limits, read_dataset
from textverdict.errors import InputError

ENTITIES = (
    '<?xml version="1.0"?><!DOCTYPE s [<!ENTITY a "ha"><!ENTITY b "&a;&a;">]><sentences>&b;</sentences>'
)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.xml", ENTITIES, "entities"),
        ("a.xml", "<sentences>" + "<a>" * 200, "100 levels"),
        ("a.json", "[" * 100_000, "100 levels"),
        ("a.json", "[" * 150 + "]" * 150, "100 levels"),
        ("a.jsonl", '{"text": "a"}\n' * 3 + '{"a":' * 5000, "100 levels"),
        ("a.csv", TABLE + "x" * (limits.TEXT_CHARACTERS + 1) + ",bad\n", "10,000,000 characters"),
        ("a.csv", TABLE + '"' + ("rain " * 200 + "\n") * 11_000 + '",bad\n', "row 10, has a text"),
        ("a.csv", 'text,label\n"' + ("rain " * 200 + ", wind\n") * 11_000 + '",bad\n', "row 2, has a text"),
        ("a.csv", "text,label" + ",x" * limits.COLUMNS + "\n", "20,000 columns"),
    ],
    ids=lambda value: value[:16],
)
def test_limits_are_named(write, name, content, words):
    with pytest.raises(InputError, match=words):
        read_dataset(write(content, name))


def test_a_stray_quote_in_a_long_file_is_no_long_text(write, monkeypatch):
    monkeypatch.setattr(limits, "TEXT_CHARACTERS", 1000)
    dataset = read_dataset(write(TABLE + '"Half a thought,bad\n' + "Dry all week,good\n" * 40_000))
    assert len(dataset) == 40_009


def archives(tmp_path, files):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return tmp_path / "a.zip", tmp_path / "a.tgz"


@pytest.mark.parametrize(
    ("limit", "words"),
    [
        ("UNPACKED_BYTES", "unpacks to more"),
        ("BYTES_AT_ANY_RATIO", "100 times"),
        ("ARCHIVE_MEMBERS", "2 files"),
    ],
)
def test_archives_past_a_limit(tmp_path, write, monkeypatch, limit, words):
    monkeypatch.setattr(limits, limit, 2)
    paths = archives(tmp_path, {f"{number}/a.txt": b"rain " * 50_000 for number in range(3)})
    if limit != "ARCHIVE_MEMBERS":
        paths += (write(gzip.compress(TABLE.encode() * 1000)),)
    for path in paths:
        with pytest.raises(InputError, match=words):
            read_dataset(path)


def test_members_are_never_written_out_nor_links_followed(tmp_path):
    inner = tmp_path / "inner"
    inner.mkdir()
    for path in archives(inner, {"../good/a.txt": b"Dry", "/bad/b.txt": b"Wet"}):
        assert pairs(read_dataset(path)) == [("Wet", "bad"), ("Dry", "good")]
    assert list(tmp_path.iterdir()) == [inner]
    (inner / "good").mkdir()
    (inner / "good/a.txt").write_text("Dry")
    (inner / "good/b.txt").symlink_to(inner / "good/a.txt")
    with tarfile.open(tmp_path / "links.tar", "w") as archive:
        archive.add(inner / "good", "good")
    assert skipped(read_dataset(tmp_path / "links.tar")) == [("good/b.txt", "not a text file")]


def test_a_far_off_cell_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write("A1", "text")
        sheet.write("XFD1048576", "x")
    with pytest.raises(InputError, match="XFD1048576"):
        read_dataset(tmp_path / "a.xlsx")
