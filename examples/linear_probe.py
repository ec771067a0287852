"""Fits a linear probe to exported subset tokens, and scores it on each category's count. Needs numpy and safetensors.

    worldflow generate --config cpu --splits dev,test --out data
    worldflow export tokens --data data --split dev --out dev.safetensors
    worldflow export tokens --data data --split test --out test.safetensors
    python examples/linear_probe.py dev.safetensors test.safetensors

A subset's four tokens give one number for each category by ridge regression, and that is rounded. It is scored in
unseen rooms and on the categories that are on the table, since nearly all others are rightly counted as none.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

RIDGE = 1.0
RESAMPLES = 2000


def read(path: Path) -> tuple[dict[str, NDArray[Any]], list[dict[str, Any]]]:
    """The tensors, with the tokens flattened and a column of ones after them, and each row's group."""
    with safe_open(path, "numpy") as file:
        tensors = {name: file.get_tensor(name) for name in ("subset_tokens", "confirmed", "true_counts", "group")}
        groups = json.loads(file.metadata()["worldflow"])["groups"]
    tokens = tensors["subset_tokens"].reshape(len(tensors["group"]), -1).astype(np.float64)
    tensors["inputs"] = np.pad(tokens, ((0, 0), (0, 1)), constant_values=1)
    return tensors, [groups[int(group)] for group in tensors["group"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("fit", type=Path)
    parser.add_argument("score", type=Path)
    arguments = parser.parse_args()
    (fit, _), (held, groups) = read(arguments.fit), read(arguments.score)

    inputs = fit["inputs"]
    weights = np.linalg.solve(inputs.T @ inputs + RIDGE * np.eye(inputs.shape[1]), inputs.T @ fit["confirmed"])
    is_right = np.rint(held["inputs"] @ weights) == held["confirmed"]
    counts = (held["true_counts"] > 0) & np.array([not group["seen"] for group in groups])[:, None]

    _, scene = np.unique([group["scene"] for group in groups], return_inverse=True)
    sums = np.stack(
        [np.bincount(scene, each.sum(axis=1)) for each in (is_right & counts, counts)],
        axis=1,
    )
    sums = sums[sums[:, 1] > 0]
    resampled = sums[np.random.default_rng(0).integers(len(sums), size=(RESAMPLES, len(sums)))].sum(axis=1)
    low, high = np.percentile(resampled[:, 0] / resampled[:, 1], [2.5, 97.5])
    constant = np.bincount(held["confirmed"][counts].astype(int)).max() / counts.sum()
    print(f"probe {is_right[counts].mean():.1%} ({low:.1%} to {high:.1%}), best constant {constant:.1%}")


if __name__ == "__main__":
    main()
