"""Train a ready model, and write it into the package.

    python -m recipes.ready reviews|reviews-multilingual [CHECKPOINTS]

Checkpoints go to build/ready unless another folder is named. Delete them after changing a stage.
"""

import sys
from pathlib import Path

from recipes.ready import english, multilingual
from recipes.ready.packing import pack
from recipes.ready.scoring import print_dev_scores
from recipes.ready.training import trained
from textverdict.runtime.ready import WEIGHTS

DESIGNS = {design.name: design for design in (english.DESIGN, multilingual.DESIGN)}


def main(name: str, work: str = "build/ready") -> None:
    design = DESIGNS[name]
    trainer = trained(design, design.stages, Path(work))
    trainer.use_average()
    trainer.favour_polar_labels(design.against_neutral)
    pack(trainer, design, WEIGHTS / name)
    print_dev_scores(name, trainer, design.eagerness)


if __name__ == "__main__":
    main(*sys.argv[1:])
