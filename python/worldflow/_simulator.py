"""A rendered table, for trying a loop of looking and asking without a camera."""

from __future__ import annotations

import json
from typing import TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native, _view


class Frame(TypedDict):
    """A view as `Table.add(**frame)` takes it, with depth in metres."""

    image: NDArray[np.uint8]
    depth: NDArray[np.float32] | None
    intrinsics: NDArray[np.float64]
    pose: NDArray[np.float64]


class Simulator:
    """The scene at `index` among those of `seed`, in a room that training never shows.

    A `freestanding` table has no wall behind it. Its world is neither upright nor centred on the table.
    """

    def __init__(self, seed: int = 0, index: int = 0, *, freestanding: bool = False) -> None:
        self._native = _native.Simulator(seed, index, freestanding)

    def random_view(self, number: int = 0) -> Frame:
        """A view of the whole table, from a place that `number` decides."""
        return frame(self._native.random_view(number))

    def view_from(self, pose: ArrayLike) -> Frame:
        """The view from a 4 by 4 pose, from camera to world, such as an answer's `next_view.pose`."""
        return frame(self._native.view_from(_view.matrix("pose", pose, 4, 4)))

    def truth(self) -> dict[str, int]:
        """The true count of every category."""
        return self._native.truth()


def frame(view: _native.View) -> Frame:
    camera, depth = json.loads(view.camera()), view.depth()
    return Frame(
        image=_view.pixels(view),
        depth=None if depth is None else _view.floats(depth[1], depth[0][::-1]),
        intrinsics=np.array(camera["intrinsics"]),
        pose=np.array(camera["pose"]),
    )
