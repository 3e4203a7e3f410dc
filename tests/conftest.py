"""Tests never use the network: their encoders are tiny, random, and built here."""

import os
import shutil
import string
import sys
import tempfile

os.environ.update(HF_HUB_OFFLINE="1", OMP_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")

import pytest
import toy
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

_CACHE = tempfile.TemporaryDirectory(prefix="textverdict-tests-")
os.environ["TEXTVERDICT_CACHE"] = _CACHE.name
os.environ["HF_HOME"] = os.environ["HF_HUB_CACHE"] = f"{_CACHE.name}/no-encoders"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder with data.csv. Gives the exit status, standard output and standard error."""
    from textverdict.cli import main

    monkeypatch.chdir(tmp_path)
    toy.labelled_csv(tmp_path / "data.csv")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["textverdict", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return (stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def span_model(tiny_encoder, tmp_path_factory):
    """The folder of a model that finds and rates the toy things."""
    import textverdict as tv

    data, out = toy.contrasts(), tmp_path_factory.mktemp("span")
    spec = toy.quick_spec("span", tiny_encoder, epochs=12, max_pieces=24, hide=0)
    tv.train(data, spec, validation=data.take(range(40)), test=data.take(range(40)), threads=1, out=out)
    return out


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path:
        (pytest.fail if os.environ.get("REQUIRE_CHROMIUM") else pytest.skip)("Chromium is not installed")
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=flags, chromium_sandbox=not as_root)


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("tiny-encoder")
    characters = string.ascii_lowercase + string.digits + string.punctuation
    tokens = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *toy.WORDS,
        *characters,
        *(f"##{c}" for c in characters),
    ]
    vocabulary = {token: index for index, token in enumerate(dict.fromkeys(tokens))}
    BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=128,
        initializer_range=0.1,
    )
    BertModel(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def opinion_model(tiny_encoder, tmp_path_factory):
    """The folder of a model that also finds the toy opinions, and what each judges."""
    import toy_opinions

    import textverdict as tv

    data, out = toy_opinions.reviews(), tmp_path_factory.mktemp("opinions")
    spec = toy.quick_spec("span", tiny_encoder, epochs=10, max_pieces=24, hide=0, rate=0.005, int8=True)
    tv.train(data, spec, validation=data.take(range(24)), test=data.take(range(24)), threads=1, out=out)
    return out
