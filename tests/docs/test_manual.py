"""The manual's examples, run in order on each page, with toy files and a tiny encoder."""

import json
import re
import shlex
import shutil
from contextlib import nullcontext
from pathlib import Path

import pytest
import toy

from textverdict.data import loading
from textverdict.data.readers import example_rows
from textverdict.models.neural.encoder import defaults

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
ENCODERS = {size.name for size in (*defaults._ENGLISH, *defaults._ENGLISH_TAGGERS)}


@pytest.fixture
def users_files(run, tiny_encoder, opinion_model, monkeypatch):
    monkeypatch.setattr("textverdict.runtime.ready.shipped_folder", lambda _: opinion_model)
    # A folder of an encoder's name is taken before the hub is asked.
    for name in ENCODERS:
        shutil.copytree(tiny_encoder, name)
    rows = [(text, label, number % 2) for number, (text, _, label) in enumerate(toy.sentences(toy.FRAMES))]
    for name in ("tickets", "train", "test", "new", "reviews"):
        toy.write_csv(Path(f"{name}.csv"), rows, ("text", "label", "product"))
    Path("aspects.jsonl").write_text(
        "".join(json.dumps(row) + "\n" for row in example_rows(toy.contrasts(40)))
    )
    monkeypatch.setattr(
        loading,
        "_public_files",
        lambda source: (Path("aspects.jsonl"),) * 2 if str(source).startswith("dataset:") else None,
    )
    shutil.copy("aspects.jsonl", "reviews.jsonl")
    Path("glove.840B.300d.txt").write_text("".join(f"{word} {len(word)} 1 0.5\n" for word in toy.WORDS))
    monkeypatch.setattr("textverdict.data.splits.SMALL_DATA", 0)
    # Serving and clusters have their own tests. Here their commands only have to be right.
    monkeypatch.setattr("textverdict.server.running.serve", lambda *_: None)
    monkeypatch.setattr("textverdict.server.labelling.serve_page", lambda *_: None)
    monkeypatch.setattr("textverdict.experiment.cluster.connect", lambda *_: nullcontext())


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda page: page.name
)
def test_the_examples_run(users_files, run, page):
    names = {}
    for language, block in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            # The others add a network, which test_adding_a_network.py does.
            exec(block if "tv." in block else "", names)
            continue
        for line in block.replace("\\\n", "").splitlines():
            words = shlex.split(line, comments=True)
            if words[:1] == ["cp"]:
                for source in words[1:-1]:
                    shutil.copy(ROOT / source, words[-1])
            if words[:1] == ["textverdict"]:
                status, _, err = run(*words[1:])
                assert status == 0, f"{line}\n{err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
