"""With 100 labelled sentences, going on from the ready model is set against training its bare encoder."""

import random
from collections.abc import Iterator
from statistics import mean

import textverdict as tv
from recipes.ready.english import ENCODER
from recipes.ready.sources import public
from textverdict.runtime.ready import ENGLISH

_SENTENCES, _DRAWS = 100, 3


def draws() -> Iterator[tuple[str, dict[str, float]]]:
    """Yield end-to-end F1 on the whole test file. Both sides hold their validation rows out of the 100."""
    for name in ("Laptop", "Restaurant"):
        data, rows = public(f"{name.lower()}-xml"), []
        labelled = [row for row, labels in enumerate(data.row_labels) if labels]
        for draw in range(_DRAWS):
            few = data.take(random.Random(draw).sample(labelled, _SENTENCES))
            bare, ready = (
                tv.train(few, test=data.test, folds=1, seed=draw, **how).test.end_to_end_f1
                for how in ({"model": f"span,encoder={ENCODER}"}, {"start_from": ENGLISH})
            )
            rows.append({"bare encoder": bare, "`--from`": ready, "gain": ready - bare})
            yield f"{name}, draw {draw + 1}", rows[-1]
        yield f"{name}, mean", {column: mean(row[column] for row in rows) for column in rows[0]}
