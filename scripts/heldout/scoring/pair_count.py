"""The compiled count behind concordance, in n log n time."""

import numpy as np

from heldout.arrays import Flags, Floats, Ints
from heldout.solvers.compiled import compiled


@compiled
def lower_and_later(runs: Ints, stage: Ints, weights: Floats, asked: Flags) -> Floats:
    """For each row that is `asked`, the weight of those with a lower rank and a later stage.

    Rows are in order of rank. `runs` has the first of each tie, and then the number of rows; a tie
    counts half. The rows passed so far are in a Fenwick (1994) tree of the stages.
    """
    tree, found = np.zeros(stage.max() + 1), np.zeros(len(stage))
    for run in range(len(runs) - 1):
        first, end = runs[run], runs[run + 1]
        tied = end - first > 1
        for turn in range(2 if tied else 1):
            for row in range(first, end):
                if asked[row]:
                    node, total = stage[row] + 1, 0.0
                    while node < len(tree):
                        total += tree[node]
                        node += node & -node
                    found[row] += total / 2 if tied else total
            for row in range(first, first if turn else end):
                node = stage[row] if weights[row] else 0
                while node:
                    tree[node] += weights[row]
                    node -= node & -node
    return found
