import numpy as np
import pytest
from scipy.sparse import csr_array

from textverdict.models.few_shot.quick_head import quick_head


@pytest.mark.parametrize("rows", [6, 40])
def test_dense_and_sparse_vectors_give_one_head(rows):
    random = np.random.default_rng(0)
    names, labels = random.normal(size=(3, 12)), random.integers(2, size=rows)
    vectors, targets = names[labels] + 0.3 * random.normal(size=(rows, 12)), np.eye(3, dtype=bool)[labels]
    head = quick_head(vectors, targets, names)
    assert head(vectors).argmax(axis=1).tolist() == labels.tolist()
    assert head(names).argmax(axis=1).tolist() == [0, 1, 2]
    sparse = quick_head(csr_array(vectors), targets, csr_array(names))
    np.testing.assert_allclose(sparse(vectors), head(vectors), atol=1e-3)
