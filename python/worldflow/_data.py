"""Generated questions with their pictures and gold evidence, for training and scoring other models."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._answer import Count, record
from ._view import FilePath, read_image


def generate(
    config: FilePath,
    out: FilePath,
    splits: Iterable[str] = ("train", "dev", "test"),
    settings: Mapping[str, Any] | None = None,
) -> None:
    """Renders a data set, as `worldflow generate` does. Run it again to resume.

    `config` is a preset, such as "quick", or a TOML file. `settings` change it, as in {"data.train_scenes": 100}.
    """
    changes = [(key, json.dumps(value)) for key, value in (settings or {}).items()]
    _native.generate(config, changes, [splits] if isinstance(splits, str) else list(splits), out)


@dataclass(frozen=True)
class Question:
    """A question and its gold `answer`. `answers` has every right one, where options or views tie."""

    id: str
    task: str
    family: str
    question: str
    answer: str
    answers: list[str]


@dataclass(frozen=True, eq=False)
class Group:
    """Some pictures of one scene, and the questions about them.

    Attributes:
        seen: Whether the training split has this room.
        images: RGB of shape (height, width, 3), one for each of `labels`. One labelled "Reference" is no view.
        lattice: What each subset of the views proves of each category. Views count from 1.
        truth: How many of each category there are, hidden or not.

    The last two are None if an object was moved for one of the pictures.
    """

    scene: str
    seen: bool
    labels: list[str]
    images: list[NDArray[np.uint8]]
    questions: list[Question]
    lattice: dict[tuple[int, ...], dict[str, Count]] | None
    truth: dict[str, int] | None


class Dataset:
    """The groups of one split of generated data, each read when it is asked for. PyTorch's DataLoader takes it."""

    def __init__(self, data: FilePath, split: str = "train") -> None:
        self._place = (Path(data).absolute(), split)
        self._groups = _native.Groups(*self._place)

    def __len__(self) -> int:
        return len(self._groups)

    def __getitem__(self, index: int) -> Group:
        pictures, *texts = self._groups.get(range(len(self))[index])
        rows, evidence = map(json.loads, texts)
        lattice = evidence and {
            tuple(node["views"]): {name: record(Count, count) for name, count in node["counts"].items()}
            for node in evidence["lattice"]
        }
        return Group(
            scene=rows[0]["scene"],
            seen=rows[0]["seen"],
            labels=rows[0]["labels"],
            images=[read_image(picture) for picture in pictures],
            questions=[record(Question, row) for row in rows],
            lattice=lattice,
            truth=evidence and evidence["truth"],
        )

    def __iter__(self) -> Iterator[Group]:
        return (self[index] for index in range(len(self)))

    def __reduce__(self) -> tuple[type[Dataset], tuple[Path, str]]:
        return type(self), self._place

    def score(self, replies: Mapping[str, str]) -> dict[str, Any]:
        """The JSON of `worldflow eval` for these replies, by their questions' ids. A missing reply counts as wrong."""
        return dict(json.loads(_native.score(*self._place, dict(replies))))
