import numpy as np
import pytest

from textverdict.arrays import unit
from textverdict.models.few_shot.choosing import fit_head
from textverdict.models.few_shot.heads import as_examples
from textverdict.models.few_shot.pool import NEIGHBOURS, Pool

LABELS, WIDTH = 5, 24


def world(seed=0):
    """Return a function that draws texts of tight groups, and names that only roughly point at the groups."""
    random = np.random.default_rng(seed)
    centres = random.normal(size=(LABELS, WIDTH))

    def draw(count):
        labels = np.arange(count) % LABELS
        return (centres[labels] + 0.9 * random.normal(size=(count, WIDTH))).astype(np.float32), labels

    return draw, (centres + 1.5 * random.normal(size=centres.shape)).astype(np.float32)


def fitted(vectors, labels, names, unlabelled, multilabel=False, **choices):
    pool = Pool(unlabelled, unlabelled.mean(axis=0))
    examples = as_examples(vectors, np.eye(len(names), dtype=bool)[labels], names, pool)
    head, *used = fit_head(examples, pool, multilabel=multilabel, **{"names": None, "spread": None} | choices)
    return lambda rows: head(rows - pool.centre), *used


@pytest.mark.parametrize("multilabel", [False, True])
def test_unlabelled_rows_sharpen_rough_names(multilabel):
    draw, names = world()
    (unlabelled, _), (test, gold) = draw(400), draw(500)
    plain, spread = (
        fitted(*draw(0), names, unlabelled, multilabel, spread=spread)[0](test) for spread in (False, None)
    )
    assert (spread.argmax(axis=1) == gold).mean() > (plain.argmax(axis=1) == gold).mean() + 0.04
    assert not multilabel or (spread > 0).sum(axis=1).mean() == pytest.approx(1, abs=0.2)


def test_misleading_names_are_dropped_but_a_label_without_rows_keeps_its_own():
    draw, names = world()
    (vectors, labels), (test, gold) = draw(30), draw(200)
    head, used_names, _ = fitted(
        vectors[labels < 4], labels[labels < 4], names[[1, 2, 3, 0, 4]], draw(300)[0]
    )
    assert not used_names
    assert (head(test).argmax(axis=1) == gold).mean() > 0.9


def test_spreading_is_given_up_where_labels_cut_across_the_groups():
    random = np.random.default_rng(0)
    groups = 3 * random.normal(size=(40, WIDTH))
    vectors = (groups[random.integers(40, size=2300)] + 0.3 * random.normal(size=(2300, WIDTH))).astype(
        np.float32
    )
    labels = random.integers(2, size=2300)
    vectors[:, 0] = 2 * labels - 1
    assert not fitted(vectors[:300], labels[:300], np.zeros((2, WIDTH)), vectors[300:])[2]


def test_a_label_with_no_row_and_no_name_is_never_given():
    draw, names = world()
    names[4], (vectors, labels) = 0, draw(10)
    for multilabel in (False, True):
        head = fitted(vectors[labels < 4], labels[labels < 4], names, draw(100)[0], multilabel)[0]
        logits = head(draw(100)[0])
        assert np.isfinite(logits).all()
        assert (logits[:, 4] < np.minimum(logits[:, :4].max(axis=1), 0)).all()


def test_labelled_rows_join_the_graph_as_if_it_were_built_anew():
    vectors = world()[0](60)[0]
    centre = vectors.mean(axis=0)
    joined = Pool(vectors[:45], centre).graph(vectors[45:] - centre).toarray()
    np.testing.assert_allclose(joined, Pool(vectors, centre).graph(vectors[:0]).toarray(), atol=1e-5)
    cosines = unit(vectors - centre) @ unit(vectors - centre)[0]
    assert (joined[0, np.argsort(-cosines)[1 : NEIGHBOURS + 1]] > 0).all()
