"""A loaded model, and the tables that it looks at."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native, _view
from ._answer import Answer
from ._view import FilePath


def load(
    checkpoint: FilePath | None = None,
    device: str = "cpu",
    categories: Iterable[str] = (),
    *,
    answerer: Literal["auto", "evidence", "generator", "native"] = "auto",
    risk: float | None = None,
    dtype: str = "auto",
    backbone: FilePath | None = None,
    detectors: Iterable[FilePath] = (),
    max_new_tokens: int = 128,
) -> Model:
    """Loads a run or an export, or else the built-in checkpoint. Pretrained models download when first needed.

    The arguments are the command's model flags. `categories` are counted too, by their names alone.
    """
    options = {
        "checkpoint": checkpoint,
        "device": device,
        "categories": [categories] if isinstance(categories, str) else list(categories),
        "answerer": answerer,
        "risk": risk,
        "dtype": dtype,
        "backbone": None if backbone is None else str(backbone),
        "detectors": [detectors] if isinstance(detectors, str) else list(map(str, detectors)),
        "max_new_tokens": max_new_tokens,
    }
    return Model(_native.Model(options))


class Model:
    """What `load` gives. It serves any number of tables, from any thread."""

    def __init__(self, native: _native.Model) -> None:
        self._native = native

    def begin(self) -> Table:
        """A table that has no views yet."""
        return Table(self._native.begin())

    def open_capture(self, path: FilePath, max_views: int | None = None) -> Table:
        """The table of a capture.json, a transforms.json, a COLMAP model, a BOP scene or a TUM sequence."""
        return Table(self._native.open_capture(path, max_views))


class Table:
    """The views of one table. Each is read once, for any number of questions."""

    def __init__(self, native: _native.Table) -> None:
        self._native = native

    def add(
        self,
        image: FilePath | bytes | ArrayLike,
        label: str | None = None,
        *,
        depth: FilePath | ArrayLike | None = None,
        depth_scale: float | None = None,
        intrinsics: ArrayLike | None = None,
        pose: ArrayLike | None = None,
        distortion: ArrayLike | None = None,
        metric: bool = True,
    ) -> str:
        """Reads one more view, and returns its label. After an error, the table is as it was.

        Args:
            image: A path, a file's content, a PIL image, or uint8 RGB of shape (height, width, 3).
            label: What questions call it; by default "View 1", "View 2" and so on.
            depth: A path or an array of distances along the camera's axis, with 0 or NaN where unknown.
            depth_scale: Its units to a metre; by default 1000 for whole numbers and 1 for floats.
            intrinsics: 3 by 3, in pixels.
            pose: 4 by 4, from camera to world, with x right, y down and z ahead.
            distortion: OpenCV's coefficients.
            metric: False if the poses are in no known unit.
        """
        label = self._native.next_label() if label is None else label
        view = _native.View(_view.picture(image), label)
        if any(part is not None for part in (intrinsics, pose, distortion)):
            view = view.with_camera(_view.camera(intrinsics, pose, distortion), metric)
        if depth is not None:
            view = view.with_depth(_view.depth_file(depth), depth_scale)
        self._native.add(view)
        return label

    def restrict_to(self, corners: ArrayLike) -> None:
        """Makes questions be about an area: its front left, front right, back right and back left, in the world."""
        self._native.restrict_to(_view.matrix("corners", corners, 4, 3))

    def ask(self, question: str | None = None) -> Answer:
        """Answers one question, or with none lists what the views confirm."""
        return Answer(self._native.ask(question))

    def subset_tokens(self) -> dict[str, NDArray[np.floating[Any]]]:
        """`subset_tokens`, `projected_tokens` and `members`, a row for each subset, as `export tokens` has them."""
        return {name: _view.floats(content, shape) for name, (shape, content) in self._native.subset_tokens().items()}
