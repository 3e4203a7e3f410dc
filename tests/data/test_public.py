import hashlib
import io
import json
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
import toy

import textverdict as tv
from textverdict.data.public.catalogue import DATASETS, Download, PublicData


@pytest.fixture
def offer(tmp_path, monkeypatch):
    """Serve a file from this machine as dataset:toy."""
    monkeypatch.setenv("TEXTVERDICT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("TEXTVERDICT_DATASETS", raising=False)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def offer(path, name="train.csv", sha256=None, **more):
            url = f"http://127.0.0.1:{server.server_port}/{path.name}"
            download = Download(name, url, sha256 or hashlib.sha256(path.read_bytes()).hexdigest(), **more)
            monkeypatch.setitem(DATASETS, "toy", PublicData("toy", "its labellers", "CC0", download))

        yield offer
        server.shutdown()


def test_a_file_is_downloaded_once_with_its_terms(offer, tmp_path, caplog):
    caplog.set_level("INFO")
    offer(toy.labelled_csv(tmp_path / "served.csv"))
    first = tv.read("dataset:toy")
    (tmp_path / "served.csv").unlink()
    assert tv.read("dataset:toy").texts == first.texts == toy.dataset("text", toy.FRAMES).texts
    assert "its labellers. Terms: CC0." in caplog.text


def test_a_file_with_another_hash_is_refused_and_not_kept(offer, tmp_path):
    offer(toy.labelled_csv(tmp_path / "served.csv"), sha256="0" * 64)
    with pytest.raises(tv.InputError, match="its hash differs"):
        tv.read("dataset:toy")
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_a_table_without_a_test_part_gives_up_a_quarter(offer, tmp_path):
    offer(toy.labelled_csv(tmp_path / "served.csv"), kind="table-to-split")
    data = tv.read("dataset:toy")
    assert (len(data), set(data.test.label_counts.values())) == (72, {8})


def test_of_a_repository_only_the_class_folders_are_kept(offer, tmp_path):
    texts = {"data/good/1.txt": b"lovely soup", "data/bad/1.txt": b"awful soup"}
    with tarfile.open(tmp_path / "tree.tar.gz", "w:gz") as archive:
        for name, content in {**texts, "data/__other__/1.txt": b"a summary", "README.txt": b"hello"}.items():
            entry = tarfile.TarInfo(f"repository-1234/{name}")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    digests = "".join(sorted(hashlib.sha256(content).hexdigest() for content in texts.values()))
    offer(
        tmp_path / "tree.tar.gz",
        "kept.tar.gz",
        hashlib.sha256(digests.encode()).hexdigest(),
        kind="tree",
        root="data/",
    )
    assert tv.read("dataset:toy").label_counts == {"bad": 1, "good": 1}


def test_an_entry_names_its_encoding(tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTVERDICT_DATASETS", str(tmp_path))
    entry = DATASETS["chinese-hotels"]
    (tmp_path / entry.folder).mkdir()
    content = "text,label\n房间很干净,pos\n".encode("gb18030") + b"\xff,neg\n"
    (tmp_path / entry.folder / entry.train.name).write_bytes(content)
    assert tv.read("dataset:chinese-hotels").texts == ["房间很干净", "\ufffd"]


def test_a_named_folder_serves_offline(tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTVERDICT_DATASETS", str(tmp_path))
    with pytest.raises(tv.InputError, match=r"train\.csv is not there"):
        tv.read("dataset:banking77")
    (tmp_path / "banking77").mkdir()
    toy.labelled_csv(tmp_path / "banking77" / "train.csv")
    toy.labelled_csv(tmp_path / "banking77" / "test.csv", toy.FRAMES[:1])
    data = tv.read("dataset:banking77")
    assert (len(data), len(data.test)) == (96, 24)


def test_lists_of_pairs_become_a_training_and_a_test_set(offer, tmp_path):
    parts = {"val": [["a", "x"]], "train": [["-b, c", "x"], ["d", "y"]], "test": [["e", "y"]]}
    (tmp_path / "all.json").write_text(json.dumps(parts))
    offer(tmp_path / "all.json", "all.json", kind="lists-of-pairs")
    data = tv.read("dataset:toy")
    assert (data.texts, data.targets, data.test.texts) == (["-b, c", "d"], ["x", "y"], ["e"])
