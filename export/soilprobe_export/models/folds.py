"""Cross-validation folds that keep groups whole."""

import numpy as np

from soilprobe_edge.arrays import Integers, Mask


def assign_folds(groups: Integers, folds: int, seed: int, known: Mask | None = None) -> Integers:
    """A fold number for each row; fewer folds than asked for if there are fewer groups.

    `known` [rows, targets] says which lab values exist, so that a rarely measured one reaches every fold.
    """
    names, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    measured = np.zeros((len(names), 0 if known is None else known.shape[1]), dtype=bool)
    if known is not None:
        np.logical_or.at(measured, group_of, known[:, np.argsort(-known.sum(axis=0), kind="stable")])
    # Alike groups come next to each other, in random order among themselves, and then go to the folds in turn.
    order = np.lexsort([np.random.default_rng(seed).random(len(names)), np.log2(sizes).round(), *measured.T])
    fold_of = np.empty(len(names), dtype=np.int64)
    fold_of[order] = np.arange(len(names)) % folds
    return fold_of[group_of]


def tuning_folds(rows: int, groups: Integers | None, folds: int, seed: int) -> list[Mask]:
    """The held-out rows of each fold, for an estimator's own choices."""
    one_group = groups is None or (groups == groups[0]).all()
    fold_of = assign_folds(np.arange(rows) if groups is None or one_group else groups, folds, seed)
    return [fold_of == fold for fold in range(fold_of.max() + 1)]
