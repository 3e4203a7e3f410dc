"""`static` learns a row for each token, and a head that all pretrained words share."""

from itertools import islice

import numpy as np
from scipy.sparse import csr_array

from textverdict.models.token_table import TokenTable, WordVectors


def test_a_word_that_training_never_met_takes_the_label_of_its_neighbours():
    vectors = np.array([[1, 0.1], [-1, 0.1], [0.9, 0], [-0.9, 0]], dtype=np.float32)
    rows = csr_array(np.eye(4, dtype=np.float32)[[0, 1] * 20])
    table = TokenTable(rows, WordVectors(np.arange(4), vectors), multilabel=False)
    *_, head = islice(table.epochs(np.eye(2)[[0, 1] * 20], np.ones(40), 1.0, seed=0), 3)
    logits = head(np.eye(4, dtype=np.float32))
    assert (np.diff(logits).ravel() * [-1, 1, -1, 1] > 1).all()
