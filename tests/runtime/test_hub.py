"""The hub's real client fetches encoders here, from a mocked transport into an empty cache."""

import hashlib
import json
import logging
import shutil
import sys

import huggingface_hub
import pytest
import toy
import transformers

import textverdict as tv
from textverdict.errors import UnavailableError
from textverdict.models.neural.encoder.network import Encoder, load_tokenizer
from textverdict.runtime.hub import fetch_encoder

NAME, FIRST, SECOND = "someone/tiny", "1" * 40, "2" * 40
# The client's HTTP library depends on its version.
http = sys.modules[type(huggingface_hub.get_session()).__module__.partition(".")[0]]
SENTENCE_FILES = {
    "README.md": b"---\nlicense: mit\ntags:\n- sentence-transformers\n---\n",
    "modules.json": b'[{"type": "sentence_transformers.models.Pooling", "path": "1_Pooling"}]',
    "1_Pooling/config.json": b'{"pooling_mode_cls_token": true}',
}


class Mirror:
    """It serves files by name. The listing and a missing file get a 404 without the hub's error code."""

    def __init__(self, files):
        self.commits, self.refs = {FIRST: files}, {"main": FIRST}
        self.requests, self.answer = [], None

    def __call__(self, request):
        self.requests.append(request.url.path)
        if self.answer:
            return self.answer(request)
        revision, _, name = request.url.path.removeprefix(f"/{NAME}/resolve/").partition("/")
        commit = self.refs.get(revision, revision)
        if (content := self.commits.get(commit, {}).get(name)) is None:
            return http.Response(404)
        headers = {
            "X-Repo-Commit": commit,
            "ETag": hashlib.sha256(content).hexdigest(),
            "Content-Length": str(len(content)),
        }
        return http.Response(200, headers=headers, content=content if request.method == "GET" else b"")


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def disconnected(request):
    raise http.ConnectError("no route")


def fetch_as_another_program(*names):
    for name in names:
        huggingface_hub.hf_hub_download(NAME, name)


@pytest.fixture
def hub(tiny_encoder, tmp_path, monkeypatch):
    mirror = Mirror(files_in(tiny_encoder) | SENTENCE_FILES)
    client = http.Client(transport=http.MockTransport(mirror))
    monkeypatch.setattr("huggingface_hub.utils._http._GLOBAL_CLIENT", client)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    return mirror


def test_files_are_fetched_by_name_where_the_listing_and_missing_files_are_a_bare_404(hub):
    files = fetch_encoder(NAME)
    assert {name: (files.folder / name).read_bytes() for name in hub.commits[FIRST]} == hub.commits[FIRST]
    assert (files.id, files.revision, files.licences) == (NAME, FIRST, {NAME: "mit"})


@pytest.mark.parametrize(
    "cached",
    [
        (),
        ("tokenizer.json", "tokenizer_config.json"),
        ("tokenizer.json", "README.md"),
        ("tokenizer.json", "README.md", "modules.json"),
    ],
)
def test_a_half_fetched_snapshot_is_completed(hub, cached):
    fetch_as_another_program("config.json", "model.safetensors", *cached)
    files = fetch_encoder(NAME)
    assert all((files.folder / name).is_file() for name in hub.commits[FIRST])


@pytest.mark.parametrize("fetched_by", ["us", "us, with no card", "another program"])
def test_a_complete_snapshot_opens_without_a_request(hub, fetched_by):
    if fetched_by == "us, with no card":
        del hub.commits[FIRST]["README.md"]
    if fetched_by == "another program":
        fetch_as_another_program(*hub.commits[FIRST])
    else:
        fetch_encoder(NAME)
    hub.requests.clear()
    assert fetch_encoder(NAME) == fetch_encoder(f"{NAME}@{FIRST}")
    assert hub.requests == []


def test_offline_a_doubtful_snapshot_is_used_with_one_warning_if_it_can_run(hub, caplog):
    fetch_as_another_program("config.json", "model.safetensors")
    hub.answer = disconnected
    with pytest.raises(UnavailableError, match="out of reach"):
        fetch_encoder(NAME)
    hub.answer = None
    fetch_as_another_program("tokenizer.json")
    hub.answer, hub.requests = disconnected, []
    with caplog.at_level(logging.WARNING):
        assert fetch_encoder(NAME) == fetch_encoder(NAME)
    assert caplog.text.count("may lack the files that say how it pools") == len(hub.requests) == 1


def test_shards_vocabularies_added_tokens_and_dense_layers_are_fetched(hub, tiny_encoder, tmp_path):
    transformers.AutoModel.from_pretrained(tiny_encoder).save_pretrained(
        tmp_path / "s", max_shard_size="40KB"
    )
    served = hub.commits[FIRST]
    del served["model.safetensors"]
    served |= files_in(tmp_path / "s") | {
        "spiece.model": b"unused beside tokenizer.json",
        "added_tokens.json": b"{}",
        "modules.json": json.dumps([{"type": "Dense", "path": "2_Dense"}]).encode(),
        "2_Dense/config.json": b"{}",
        "2_Dense/pytorch_model.bin": b"weights",
    }
    del served["1_Pooling/config.json"]
    files = fetch_encoder(NAME)
    assert all((files.folder / name).is_file() for name in served)
    assert Encoder.load(files.folder).depth == 2
    assert load_tokenizer(files).unknown == 1

    shards = sorted((tmp_path / "s").glob("model-*"))
    assert len(shards) > 1
    shards[0].unlink()
    with pytest.raises(UnavailableError, match="some of its weights"):
        fetch_encoder(str(tmp_path / "s"))


@pytest.mark.parametrize(
    ("status", "code", "words"),
    [
        (401, "GatedRepo", "it is gated"),
        (403, "GatedRepo", "it is gated"),
        (403, "", "refuses access"),
        (429, "", "limiting requests"),
        (503, "", r"server error \(503\)"),
        (401, "RepoNotFound", "neither a folder nor a model"),
        (404, "", "neither a folder nor a model"),
    ],
)
def test_each_refusal_is_named_after_one_request(hub, status, code, words):
    hub.answer = lambda request: http.Response(status, headers={"X-Error-Code": code})
    with pytest.raises(UnavailableError, match=words):
        fetch_encoder(NAME)
    assert len(hub.requests) == 1


def test_a_revision_can_be_a_branch_or_a_commit(hub):
    hub.commits[SECOND], hub.refs["v2"] = hub.commits[FIRST], SECOND
    assert fetch_encoder(f"{NAME}@v2").name == fetch_encoder(f"{NAME}@{SECOND}").name == f"{NAME}@{SECOND}"
    assert fetch_encoder(NAME).revision == FIRST
    with pytest.raises(UnavailableError, match="name and revision"):
        fetch_encoder(f"{NAME}@v3")


@pytest.mark.parametrize(
    ("name", "task"), [("embedding", "text"), ("bert", "text"), ("span", "aspect"), ("lstm", "aspect")]
)
def test_a_replay_on_another_machine_gets_the_stored_revision(hub, tmp_path, name, task):
    data = toy.dataset(task)
    first = tv.train(data, toy.quick_spec(name, NAME, epochs=1), validation=data, test=data, threads=1)
    assert f"encoder={NAME}@{FIRST}" in first.replay
    assert first.training.encoder == NAME

    shutil.rmtree(tmp_path / "hub")
    hub.commits[SECOND], hub.refs["main"], hub.requests = {"config.json": b"broken"}, SECOND, []
    again = tv.train(data, first.replay, validation=data, test=data, threads=1)
    assert again.replay == first.replay
    assert hub.requests
    assert all(FIRST in path for path in hub.requests)
