import gzip
import shutil

import numpy as np
import pytest
import spacy
import toy

import textverdict as tv
from textverdict.errors import InputError, UnavailableError
from textverdict.models.neural.aspects import word_vectors
from textverdict.models.neural.aspects.word_vectors import ListedVectors, require_word_vectors

GLOVE = "soup 1 2 3\n. . . 4 5 6\n1999 7 8 9\ncafé -0.5 2.5e-1 0\n"
WORDS, VECTORS = ["soup", ". . .", "1999", "café"], [[1, 2, 3], [4, 5, 6], [7, 8, 9], [-0.5, 0.25, 0]]
FILES = {
    "glove.txt": GLOVE.encode(),
    "glove.txt.gz": gzip.compress(GLOVE.encode(), mtime=0),
    "word2vec.vec": ("4 3\n" + GLOVE.replace("\n", " \n")).encode(),
    "windows.txt": ("\ufeff" + GLOVE.replace("\n", "\r\n") + "\r\n").encode(),
    "spaces-first.txt": (". . . 4 5 6\n" + GLOVE).encode(),
    "number-first.txt": ("1999 7 8 9\n" + GLOVE).encode(),
    "repeated.txt": (GLOVE + "soup 0 0 1\n").encode(),
}
BAD_FILES = {
    "short.txt": (b"soup 1 2 3\nroom 1 2\n", "Line 2 of .*short.txt is not a word and its numbers"),
    "prose.txt": (b"These are my notes\n", "Line 1 of"),
    "nan.txt": (b"soup 1 2\nroom nan 2\n", "Line 2 of"),
    "huge.txt": (b"soup 1e9 2\n", "Line 1 of"),
    "binary.bin": (b"1 3\nsoup " + np.float32([1, 2, 3]).tobytes(), "Line 2 of"),
    "empty.txt": (b"", "holds no word vectors"),
    "plain.gz": (GLOVE.encode(), "plain.gz cannot be read"),
    "cut.gz": (FILES["glove.txt.gz"][:-12], "cut.gz cannot be read"),
}


def vector_pipeline(folder, vectors):
    pipeline = spacy.blank("en")
    for word, vector in vectors.items():
        pipeline.vocab.set_vector(word, np.float32(vector))
    pipeline.to_disk(folder)
    return str(folder)


@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_its_vectors_and_zeros_for_other_words(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    vectors = ListedVectors.read(str(tmp_path / name), ())
    assert vectors.lookup([*WORDS, "unlisted"]).tolist() == [*VECTORS, [0, 0, 0]]


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_refused(tmp_path, name):
    content, message = BAD_FILES[name]
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        ListedVectors.read(str(tmp_path / name), ())


def test_past_the_commonest_words_only_training_words_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(word_vectors, "_COMMON_WORDS_KEPT", 1)
    (tmp_path / "glove.txt").write_text(GLOVE, encoding="utf-8")
    vectors = ListedVectors.read(str(tmp_path / "glove.txt"), {"café"})
    assert vectors.lookup(WORDS).any(axis=1).tolist() == [True, False, False, True]


def test_a_pipeline_folder_gives_its_vectors(tmp_path):
    source = vector_pipeline(tmp_path, dict(zip(WORDS, VECTORS, strict=True)))
    assert ListedVectors.read(source, ()).lookup([*WORDS, "unlisted"]).tolist() == [*VECTORS, [0, 0, 0]]


def test_a_pipeline_without_vectors_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no word vectors"):
        ListedVectors.read(vector_pipeline(tmp_path, {}), ())


@pytest.mark.parametrize(
    ("source", "message"), [("missing/glove.txt", "does not exist"), ("xx_no_such_lg", "is not installed")]
)
def test_a_missing_source_is_named(source, message):
    with pytest.raises(UnavailableError, match=f"{source} {message}"):
        require_word_vectors(source)


@pytest.mark.parametrize("kind", ["file", "pipeline"])
def test_a_model_needs_no_encoder_and_outlives_its_source(tmp_path, kind):
    vectors = dict(zip(toy.WORDS, np.random.default_rng(0).normal(size=(len(toy.WORDS), 12)), strict=True))
    source = tmp_path / "source" / "vectors"
    source.parent.mkdir()
    if kind == "file":
        source.write_text("".join(f"{word} {' '.join(map(str, row))}\n" for word, row in vectors.items()))
    else:
        vector_pipeline(source, vectors)
    data = toy.dataset("aspect")
    spec = toy.quick_spec("lstm", "auto", word_vectors=source)
    result = tv.train(data, spec, test=data, validation=data, threads=1)
    assert result.test.accuracy >= 0.85

    # Neither "honestly" nor "zebra" is a training word, but the source lists the first.
    asked = [{"text": f"{word} soup", "aspects": ["soup"]} for word in ("honestly", "zebra", "okapi")]
    expected = [prediction.aspects[0].confidence for prediction in result.model.predict(asked)]
    result.model.save(tmp_path / "model")
    shutil.rmtree(source.parent)
    listed, unlisted, other = (p.aspects[0].confidence for p in tv.load(tmp_path / "model").predict(asked))
    assert [listed, unlisted, other] == pytest.approx(expected)
    assert listed != unlisted == other
