"""The `parser` setting, and the cache of parses."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
import spacy
import toy
from spacy.util import fix_random_seed

import textverdict as tv
from textverdict.errors import UnavailableError
from textverdict.language.parses import Parser, require_pipeline
from textverdict.models.neural.aspects import learner as aspect_learner
from textverdict.models.neural.aspects.parse_cache import CachedParser
from textverdict.runtime.model import run

SENTENCES = [("the", "soup", "is", "awful"), ("lovely", "room")]


def home_made_pipeline(folder, seed=0):
    """Untrained, with labels of its own, and with coarse parts of speech only."""
    fix_random_seed(seed)
    pipeline = spacy.blank("xx")
    parser, morphologizer = pipeline.add_pipe("parser"), pipeline.add_pipe("morphologizer")
    for label in ("sb", "nk"):
        parser.add_label(label)
    for label in ("POS=NOUN", "POS=ADJ"):
        morphologizer.add_label(label)
    pipeline.initialize()
    pipeline.to_disk(folder)
    return str(folder)


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    return home_made_pipeline(tmp_path_factory.mktemp("pipeline"))


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTVERDICT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "parses" / "parses.sqlite"


@pytest.fixture
def parsed(monkeypatch):
    """The sentences that really reach a parser."""
    seen, parse = [], Parser.parse
    monkeypatch.setattr(Parser, "parse", lambda self, given: seen.extend(given) or parse(self, given))
    return seen


def test_none_links_each_word_to_its_neighbour():
    assert [parse.heads for parse in Parser("none").parse(SENTENCES)] == [[0, 0, 1, 2], [0, 0]]


def test_coarse_parts_of_speech_stand_in_for_fine_ones(pipeline):
    assert {tag for parse in Parser(pipeline).parse(SENTENCES) for tag in parse.tags} <= {"NOUN", "ADJ"}


@pytest.mark.parametrize("name", ["cdt", "rgat"])
@pytest.mark.parametrize("parser", ["folder", "none"])
def test_tags_and_labels_mean_the_same_after_reloading(
    tiny_encoder, pipeline, cache, tmp_path, monkeypatch, name, parser
):
    # Only in float32 does the loop keep its validation logits.
    monkeypatch.setattr("textverdict.models.neural.machine._cpu_has_bfloat16", lambda: False)
    problems, fits, fit = [], [], aspect_learner.AspectLearner.fit

    def recorded_fit(learner, problem, *rest):
        problems.append(problem)
        fits.append(fit(learner, problem, *rest))
        return fits[-1]

    monkeypatch.setattr(aspect_learner.AspectLearner, "fit", recorded_fit)
    source = shutil.copytree(pipeline, tmp_path / "source")
    data = toy.dataset("aspect")
    spec = toy.quick_spec(name, tiny_encoder, parser=source if parser == "folder" else "none", epochs=1)
    tv.train(data, spec, test=data, validation=data, threads=1).model.save(tmp_path / "model")
    assert cache.exists() == (parser == "folder")
    assert ("ROOT" in fits[0].config["relations"]) == (parser == "folder")

    shutil.rmtree(source)
    shutil.rmtree(tmp_path / "cache", ignore_errors=True)
    reloaded = run(tv.load(tmp_path / "model"), problems[0].validation.items()).logits
    np.testing.assert_allclose(reloaded, fits[0].validation_logits, atol=1e-5)
    assert not (tmp_path / "cache").exists(), "prediction used the cache"


def test_a_missing_parser_is_never_replaced(tiny_encoder):
    data = toy.dataset("aspect")
    with pytest.raises(UnavailableError, match=r"xx_no_such_sm is not installed.*parser=none"):
        tv.train(data, toy.quick_spec("cdt", tiny_encoder, parser="xx_no_such_sm"), test=data, threads=1)


def test_a_package_without_metadata_is_missing_as_it_is_for_spacy(tmp_path, monkeypatch):
    (tmp_path / "xx_bare_sm").mkdir()
    (tmp_path / "xx_bare_sm" / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(OSError, match="Can't find model"):
        spacy.load("xx_bare_sm")
    with pytest.raises(UnavailableError, match="xx_bare_sm is not installed"):
        require_pipeline("xx_bare_sm")


def test_a_pipeline_that_cannot_parse_is_refused(tmp_path):
    spacy.blank("en").to_disk(tmp_path)
    with pytest.raises(UnavailableError, match="has no parser"):
        Parser(str(tmp_path))


def test_a_later_run_parses_only_new_sentences(pipeline, cache, parsed):
    first = CachedParser(pipeline).parse(SENTENCES)
    again = CachedParser(pipeline).parse([("new",), *SENTENCES[::-1]])
    assert again[:0:-1] == first
    assert parsed == [*SENTENCES, ("new",)]
    assert b"soup" not in cache.read_bytes()


def test_pipelines_of_one_name_and_version_share_no_parses(pipeline, cache, parsed, tmp_path):
    one, other = CachedParser(pipeline), CachedParser(home_made_pipeline(tmp_path / "other", seed=1))
    assert one.version == other.version
    one.parse(SENTENCES)
    other.parse(SENTENCES)
    assert parsed == SENTENCES * 2


def change_the_values(cache):
    with closing(sqlite3.connect(cache)) as database, database:
        database.execute("UPDATE parses SET parse = ?", (b'[[0], [""], [""]]',))


@pytest.mark.parametrize(
    "damage",
    [
        lambda cache: cache.write_bytes(b"not a database" * 100),
        lambda cache: cache.write_bytes(cache.read_bytes()[:5000]),
        change_the_values,
    ],
    ids=["overwritten", "cut short", "values changed"],
)
def test_a_damaged_cache_is_rebuilt(pipeline, cache, parsed, damage):
    parser = CachedParser(pipeline)
    expected = parser.parse(SENTENCES)
    damage(cache)
    assert parser.parse(SENTENCES) == parser.parse(SENTENCES) == expected
    assert parsed == SENTENCES * 2


@pytest.mark.parametrize(("given", "word"), [({}, "Soup"), ({"parse_lowercased": "true"}, "soup")])
def test_a_saved_model_parses_in_the_case_that_it_was_trained_with(
    tiny_encoder, parsed, tmp_path, given, word
):
    data = toy.dataset("aspect")
    spec = toy.quick_spec("asgcn", tiny_encoder, parser="none", epochs=1, **given)
    tv.train(data, spec, test=data, validation=data, threads=1).model.save(tmp_path / "model")
    tv.load(tmp_path / "model").predict([{"text": "Soup is awful", "aspects": ["Soup"]}])
    assert parsed[-1] == (word, "is", "awful")
