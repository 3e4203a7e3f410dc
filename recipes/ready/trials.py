"""Each idea gets the same short run on from the English model's first stage, and is scored on the dev sets.

python -m recipes.ready.trials [CHECKPOINTS]
"""

import sys
from pathlib import Path

from recipes.ready.english import DESIGN
from recipes.ready.scoring import print_dev_scores
from recipes.ready.training import Draw, Stage, trained

_PLAIN = Draw("dmaste", 0.3)
IDEAS = {
    "DMASTE alone": ((_PLAIN,), 0.0),
    "aspects masked and swapped": ((Draw("dmaste", 0.3, swap=0.25),), 0.15),
    "with MAMS": ((_PLAIN, Draw("mams", 0.1)), 0.0),
    "with model-written sentences": ((_PLAIN, Draw("en", 1, most_joined=4)), 0.0),
}


def main(work: str = "build/ready") -> None:
    for idea, (draws, hide) in IDEAS.items():
        trainer = trained(DESIGN, DESIGN.stages[:1], Path(work))
        trainer.run(Stage("trial", draws, (1, 0.1), hide))
        trainer.use_average()
        print_dev_scores(idea, trainer, DESIGN.eagerness)


if __name__ == "__main__":
    main(*sys.argv[1:])
