"""Seeded trees with every kind of test, as the lists of ONNX's operators."""

from collections import defaultdict

import numpy as np

MODES = ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"]
# Rows and thresholds share these few, so that they are often equal.
NUMBERS = np.float32([-np.inf, -1.5, -1e-40, -0.0, 0, 0.25, 1, 3e38, np.inf])
FEATURES = 6


class RandomForest:
    """`votes` says what a leaf holds.

    "all" is a vote for every target, and "shares" the same, but positive.
    "one" is a vote for the tree's own target, and "some" a few for any.
    """

    def __init__(self, targets, votes, trees=11):
        self._random = np.random.default_rng([targets, trees])
        self._targets, self._kind, self._trees = targets, votes, trees
        self._nodes, self._votes = [], defaultdict(list)
        for tree in range(trees):
            self._grow(tree, len(self._nodes), depth=tree * 3 % 14)

    def rows(self, count):
        choices = np.append(NUMBERS, np.float32([np.nan, 0.1]))
        return np.random.default_rng(count).choice(choices, (count, FEATURES))

    def attributes(self, prefix):
        lists = {f"{prefix}_{name}": v for name, v in self._votes.items()}
        for name in self._nodes[0]:
            lists[f"nodes_{name}"] = [node[name] for node in self._nodes]
        return lists

    def _grow(self, tree, first, depth):
        random = self._random
        is_leaf = depth == 0 or random.random() < 0.25
        node = {
            "treeids": tree,
            "nodeids": len(self._nodes) - first,
            "modes": "LEAF" if is_leaf else f"BRANCH_{random.choice(MODES)}",
            "featureids": int(random.integers(FEATURES)),
            "values": float(random.choice(NUMBERS)),
            "missing_value_tracks_true": int(random.integers(2)),
        }
        self._nodes.append(node)
        for side in ("truenodeids", "falsenodeids"):
            node[side] = 0 if is_leaf else self._grow(tree, first, depth - 1)
        if is_leaf:
            self._vote(tree, node["nodeids"])
        return node["nodeids"]

    def _vote(self, tree, leaf):
        targets = {
            "one": [tree % self._targets],
            "some": self._random.permutation(self._targets)[:2],
        }.get(self._kind, range(self._targets))
        for target in targets:
            is_share = self._kind == "shares"
            weight = (
                self._random.random() / self._trees
                if is_share
                else self._random.normal()
            )
            self._votes["treeids"].append(tree)
            self._votes["nodeids"].append(leaf)
            self._votes["ids"].append(int(target))
            self._votes["weights"].append(float(weight))
