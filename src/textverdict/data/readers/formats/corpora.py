"""This module reads a tree of files: a folder per class, or data files such as `train.csv` and `test.csv`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from textverdict.data.readers import decoding
from textverdict.data.readers.formats.archives import Member
from textverdict.data.readers.names import name_words
from textverdict.data.readers.reading import Reading, listed
from textverdict.data.readers.table import Roles, Row, Table, in_batches
from textverdict.errors import InputError

_STRAY_FOLDER = re.compile(r"\..*|__MACOSX|__pycache__|unsup", re.IGNORECASE)
_STRAY_FILE = re.compile(
    r"\..*|~\$.*|thumbs\.db|desktop\.ini|(read_?me|licen[cs]e)(\.\w+)?|sample_?submission\..*", re.IGNORECASE
)
_DATA_FILE = re.compile(
    r".*\.(csv|tsv|xlsx|xlsm|xls|ods|jsonl?|ndjson|parquet|xml|seg|raw|atepc|conll)(\.gz|\.bz2|\.xz|\.zip)?",
    re.IGNORECASE,
)
_PARTS = {
    "train": "train",
    "training": "train",
    "test": "test",
    "testing": "test",
    **dict.fromkeys(("val", "valid", "validation", "dev"), "validation"),
}
# More data files than this are documents in class folders, whatever their ending.
_MOST_DATA_FILES = 20
# Pictures and documents start with a signature, and other binary files soon have a run of zero bytes.
_BINARY = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|%PDF-|PK\x03\x04|.{0,512}?\0{4}", re.DOTALL)


@dataclass(frozen=True)
class Layout:
    """A layout gives each part's one data file, or its documents and the depth of their class folders."""

    train: Sequence[Member]
    test: Sequence[Member] = field(default_factory=list)
    class_depth: int | None = None


def find_layout(members: Sequence[Member], reading: Reading) -> Layout:
    kept = sorted((m for m in members if m.parts and not _is_stray(m)), key=lambda member: member.parts)
    if not kept:
        raise InputError(f"{reading.name} is empty: it holds no files to read.")
    layout = _data_files(kept, reading) or _class_folders(kept, reading)
    used = {member.parts for member in (*layout.train, *layout.test)}
    if unused := [member for member in members if member.parts not in used]:
        names = dict.fromkeys(map(_shortest_name, unused))
        reading.notices.append(f"Passed over {len(unused):,} other file(s): {listed(names, 5)}.")
    return layout


def _is_stray(member: Member) -> bool:
    return bool(_STRAY_FILE.fullmatch(member.parts[-1])) or any(
        map(_STRAY_FOLDER.fullmatch, member.parts[:-1])
    )


def _shortest_name(member: Member) -> str:
    for depth, folder in enumerate(member.parts[:-1], 1):
        if _STRAY_FOLDER.fullmatch(folder) or _part(folder) == "validation":
            return "/".join(member.parts[:depth]) + "/"
    return member.name


def _part(name: str) -> str | None:
    return next((_PARTS[word] for word in reversed(name_words(name)) if word in _PARTS), None)


def _data_files(members: Sequence[Member], reading: Reading) -> Layout | None:
    if len(members) == 1:
        return Layout(members)
    files = [member for member in members if _DATA_FILE.fullmatch(member.parts[-1])]
    folders = {member.parts[:-1] for member in members}
    if not files and len(folders) == 1 and reading.labelled:
        files = [member for member in members if _part(member.parts[-1])]
    documents = {member.parts[:-1] for member in members if not _DATA_FILE.fullmatch(member.parts[-1])}
    if not 0 < len(files) <= _MOST_DATA_FILES or (len(documents) > 1 and len(members) > 2 * len(files)):
        return None
    if len(files) == 1:
        return Layout(files)
    train, test = ([file for file in files if _part(file.name) == part] for part in ("train", "test"))
    if len(train) == 1 and reading.labelled:
        return Layout(train, test if len(test) == 1 else [])
    raise InputError(
        f"{reading.name} holds several data files: {listed(file.name for file in files)}. "
        "Name the one to read, unpacked if it is in an archive."
    )


def _class_folders(members: Sequence[Member], reading: Reading) -> Layout:
    if not reading.labelled:
        return Layout(members, class_depth=0)
    depth = 0
    while True:
        members = [member for member in members if len(member.parts) > depth + 1]
        folders = {member.parts[depth] for member in members}
        deeper = [member for member in members if len(member.parts) > depth + 2]
        if (
            len(folders) != 1
            or len({m.parts[depth + 1] for m in deeper}) < 1
            or len(deeper) * 2 < len(members)
        ):
            break
        depth += 1
    if not members:
        raise InputError(
            f"{reading.name} has no folder per class. Put each label's files into a folder of that name, "
            "or name a single data file."
        )
    parts = {folder: _part(folder) for folder in folders}
    train, test = ([m for m in deeper if parts[m.parts[depth]] == part] for part in ("train", "test"))
    if not train:
        return Layout(members, class_depth=depth)
    return Layout(train, test, depth + 1)


def read_documents(members: Sequence[Member], class_depth: int, reading: Reading) -> Table:
    """Read each file as one text. The files share one encoding, which is guessed from all of them."""
    reading.format = "folders"
    contents = [member.read() if member.read else None for member in members]
    texts = [data for data in contents if data and not _BINARY.match(data)]
    step = sum(map(len, texts)) // decoding.SAMPLE_BYTES + 1
    encoding = reading.encoding = decoding.choose_encoding(b"".join(texts[::step]), reading)

    def rows() -> Iterator[tuple[str, Row]]:
        for member, data in zip(members, contents, strict=True):
            if data is None or _BINARY.match(data):
                reading.skip(member.name, "not a text file")
                continue
            text = data.decode(encoding, decoding.MARK_INVALID).removeprefix("\ufeff")
            label = [member.parts[class_depth]] if reading.labelled else []
            yield member.name, (member.name, decoding.replace_invalid(text, member.name, reading), *label)

    if reading.labelled:
        return Table(("file", "text", "folder"), in_batches(rows()), Roles(text=(1,), label=(2,)))
    return Table(("file", "text"), in_batches(rows()), Roles(text=(1,)))
