"""Coverage-guided fuzzing of the readers, with Atheris (`pip install atheris`).

    python tests/fuzz/fuzz_readers.py FAMILY [libFuzzer options, such as -max_total_time=600]

Only `InputError` may come out, and what is read must be sound. A failing input is saved in the temporary
folder; give its path after FAMILY to try it again. An input's first byte picks the options.
"""

import gzip
import io
import json
import sys
import tarfile
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["textverdict"]):
    from textverdict.data import readers
    from textverdict.data.readers import ReadOptions, times  # noqa: F401
    from textverdict.data.readers.formats import archives, corpora, semeval  # noqa: F401
    from textverdict.errors import InputError

CASES = [
    ("data.csv", ReadOptions()),
    ("data.txt", ReadOptions()),
    ("data.json", ReadOptions()),
    ("data.txt", ReadOptions(task="aspect")),
    ("data.csv", ReadOptions(task="multilabel")),
    ("data.tsv", ReadOptions(task="text", encoding="utf-16")),
    ("data.csv", ReadOptions(("1", "2"), group_column="3", time_column="4")),
    ("data.csv", ReadOptions(label_column="2,3")),
    ("data.csv", ReadOptions(aspect_column="2")),
    *(("data", ReadOptions(format=name)) for name in ("csv", "xml", "fasttext", "three-line", "tokens")),
]
TABLE = 'text,label\n"Dry, ""warm""\nand big",good\nWet through,bad\nA fine café,good\nTorn, sadly,bad\n'
WORDS = [
    *rb'null true [] {} "" -1 1e999 \ud83d $T$ __label__ B-ASP NULL conflict sep= &#0; text label'.split(),
    *(word.encode() for word in ("\r\n", "\ufeff", "😋", "²", "İ", "\x85")),
]
SPAN = {"term": "tea", "start": 4, "end": 7, "label": "pos"}


def text_seeds():
    records = [
        {"text": "Hot tea", "label": 1, "user": {"id": 3}},
        {"text": "Hot tea 😋", "labels": ["a", "b"]},
        {"text": "Hot tea", "aspects": [SPAN], "unrated": [{"start": 0, "end": 3}]},
        {"text": "Hot tea", "label": [[4, 7, "pos"]]},
        {"token": ["Hot", "tea"], "aspects": [{"term": ["tea"], "from": 1, "to": 2, "polarity": "pos"}]},
        {"data": {"text": "Hot tea"}, "annotations": [{"result": [{"value": SPAN | {"labels": ["pos"]}}]}]},
        {"columns": ["text", "label"], "data": [["Hot tea", "a"], ["Cold tea", "b"]]},
        {"text": {"0": "Hot tea", "1": "Cold tea"}, "label": {"0": "a", "1": "b"}},
    ]
    texts = [
        TABLE,
        "sep=;\nHi;\n\nRemark;Note;Shop;Day\nDry inside;1,0;a;28/01/2024\nWet feet;0;b;2024-02-01 10:00\n",
        "text|a|b\nDry|1|0\nWet|0|1\nBoth||1|1\n",
        "Dry inside\t['a', 'b']\nWet\t[]\nCold\ta;b\n",
        "text,term,start,end,label\nHot tea,tea,4,7,pos\nHot tea,Hot,,,conflict\n",
        "__label__a __label__b Hot tea\n__label__a Cold\n",
        "Hot $T$\ntea\n1\n$T$ and $T$\ntea\n-1\n",
        "Hot O -100\ngreen B-ASP pos\ntea I-ASP pos\n\nTea S-neg\n. O\n",
        '<?xml version="1.0" encoding="ISO-8859-1"?><sentences><sentence><text>Hot tea &amp;</text>'
        '<aspectTerm term="tea" polarity="pos" from="4" to="7"/><Opinion target="NULL"/>'
        "</sentence></sentences>",
        *(json.dumps([record] * 2) for record in records),
        *(f"{json.dumps(record)}\n" * count for record in records for count in (1, 2)),
    ]
    encoded = [TABLE.encode("utf-16"), TABLE.encode("cp1252"), "评论,标签\n房间很干净,好\n".encode("gb18030")]
    return [text.encode() for text in texts] + encoded


def packed_seeds():
    import polars as pl
    import xlsxwriter

    seeds = [gzip.compress(TABLE.encode())]
    trees = (
        {"a/good/1.txt": "Dry", "a/bad/2.txt": "Café", "a/README": "x"},
        {"train/good/1.txt": "Dry", "train/bad/2.txt": "Wet", "test/bad/3.txt": "Cold"},
        {"train.csv": TABLE, "test.csv": TABLE},
    )
    for files in trees:
        zipped, tarred = io.BytesIO(), io.BytesIO()
        with zipfile.ZipFile(zipped, "w") as zip_file, tarfile.open(fileobj=tarred, mode="w") as tar_file:
            for name, text in files.items():
                zip_file.writestr(name, text)
                entry = tarfile.TarInfo(name)
                entry.size = len(text.encode())
                tar_file.addfile(entry, io.BytesIO(text.encode()))
        seeds += [zipped.getvalue(), tarred.getvalue()[:4096]]
    workbook, parquet = io.BytesIO(), io.BytesIO()
    with xlsxwriter.Workbook(workbook) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([("text", "label"), ("Dry inside", 1), ("Wet feet", 0)]):
            sheet.write_row(number, 0, row)
    pl.DataFrame({"text": ["Dry", "Wet"], "label": [1, 0]}).write_parquet(parquet, compression="uncompressed")
    return [*seeds, workbook.getvalue(), parquet.getvalue()]


FAMILIES = {"text": text_seeds, "packed": packed_seeds}


def check(path, options):
    with suppress(InputError):
        dataset = readers.read_dataset(path, options)
        assert len(dataset.texts) == len(dataset.targets) == len(dataset.places) > 0
        assert all(text.strip() for text in dataset.texts)
        json.dumps(list(readers.example_rows(dataset)), ensure_ascii=False).encode()
        check_spans(dataset.items())
        readers.require_trainable(dataset)
    with suppress(InputError):
        inputs = readers.open_inputs(path, options)
        for chunk in inputs.chunks():
            assert len(chunk.rows) == len(chunk.items)
            assert all(len(row) == len(inputs.columns) for row in chunk.rows)
            check_spans(chunk.items)


def check_spans(items):
    assert all(0 <= a.start < a.end <= len(item.text) for item in items for a in item.aspects or ())


def main():
    if len(sys.argv) < 2 or sys.argv[1] not in FAMILIES:
        sys.exit(f"{__doc__}\nFamilies: {', '.join(FAMILIES)}")
    scratch = Path(tempfile.mkdtemp(prefix="textverdict-fuzz-"))
    corpus = scratch / "corpus"
    corpus.mkdir()
    for number, seed in enumerate(FAMILIES[sys.argv[1]]()):
        for case in range(len(CASES)):
            (corpus / f"{number}-{case}").write_bytes(bytes([case]) + seed)

    def try_one(data):
        name, options = CASES[data[0] % len(CASES) if data else 0]
        (scratch / name).write_bytes(data[1:])
        check(scratch / name, options)

    dictionary = scratch / "dictionary"
    dictionary.write_text("".join('"' + "".join(f"\\x{byte:02x}" for byte in word) + '"\n' for word in WORDS))
    given = [f"-dict={dictionary}", *sys.argv[2:]]
    inputs = [] if any(not argument.startswith("-") for argument in given) else [str(corpus)]
    atheris.Setup([sys.argv[0], "-timeout=10", f"-artifact_prefix={scratch}/", *given, *inputs], try_one)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
