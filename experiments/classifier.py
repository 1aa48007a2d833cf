"""Held-out log-loss of discriminatively tuned tables against counted ones, on UCI's tables.

In each fold both kinds of table have the same graph, which is learned from that fold alone.
"""

import argparse
from collections.abc import Iterator
from typing import Any

import pandas as pd
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold

import jaxbn
from experiments.support import data_folder, publish, published
from experiments.tables import PACKAGED, in_terciles

# Each table's file, separator and class.
TABLES = {
    "adult": ("adult.txt.gz", "\t", "Income"),
    "mushroom": ("agaricus-lepiota.data", ",", "edibility"),
    "house-votes": ("house-votes-84.data", ",", "Class"),
}
STRUCTURES = ("naive", "augmented", "free")


def fold_losses(data: pd.DataFrame, target: str, folds: int) -> Iterator[dict[str, Any]]:
    features, labels = data.drop(columns=target), data[target]
    for train, test in StratifiedKFold(folds, shuffle=True, random_state=0).split(data, labels):
        training = features.iloc[train], labels.iloc[train]
        for structure in STRUCTURES:
            counted = jaxbn.NetworkClassifier(structure, steps=0).fit(*training)
            tuned = jaxbn.NetworkClassifier(counted.network_.arcs).fit(*training)
            losses: dict[str, Any] = {"structure": structure}
            for name, model in {"counted": counted, "tuned": tuned}.items():
                losses[name] = log_loss(labels.iloc[test], model.predict_proba(features.iloc[test]))
                losses[f"{name}_accuracy"] = model.score(features.iloc[test], labels.iloc[test])
            yield losses | {"folds_won": losses["tuned"] < losses["counted"]}


def _tables() -> Iterator[tuple[str, pd.DataFrame, str]]:
    if data_folder():
        for name, (file, separator, target) in TABLES.items():
            yield name, pd.read_csv(published("real", file), sep=separator), target
    else:
        yield from ((name, in_terciles(name), "target") for name in PACKAGED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folds", type=int, default=5)
    folds = parser.parse_args().folds
    rows = []
    for name, data, target in _tables():
        rows += [{"table": name} | losses for losses in fold_losses(data, target, folds)]
    groups = pd.DataFrame(rows).groupby(["table", "structure"], sort=False)
    summary = groups.mean().round(5).assign(folds_won=groups["folds_won"].sum(), folds=folds)
    publish("classifier", summary.reset_index())


if __name__ == "__main__":
    main()
