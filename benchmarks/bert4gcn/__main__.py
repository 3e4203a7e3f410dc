"""Reproduce the BERT4GCN paper's table and figures.

    python -m benchmarks.bert4gcn [PATTERN ...]

Each cell goes to benchmarks/results/bert4gcn as soon as it ends, and one that is there is passed over.
docs/bert4gcn-results.md is then written from whatever is stored; `--table` does only that.
"""

import argparse
import json
from fnmatch import fnmatch

from benchmarks.bert4gcn.cells import every_cell


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("patterns", nargs="*", metavar="PATTERN", help="cells to run, such as 'laptop_*'")
    parser.add_argument("--folds", type=int, choices=range(1, 11), default=1, help="the paper has 10")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--table", action="store_true")
    arguments = parser.parse_args()

    from benchmarks.bert4gcn import figures, tables
    from benchmarks.bert4gcn.trial import run_cell

    for cell in [] if arguments.table else every_cell(arguments.folds):
        if not cell.path.exists() and any(fnmatch(cell.name, each) for each in arguments.patterns or "*"):
            result = run_cell(cell, arguments.threads)
            cell.path.parent.mkdir(exist_ok=True)
            cell.path.write_text(json.dumps(result) + "\n")
            print(f"{cell.name}: {result['best']['accuracy']:.1%}", flush=True)
    tables.publish_tables()
    figures.draw_figures()


if __name__ == "__main__":
    main()
