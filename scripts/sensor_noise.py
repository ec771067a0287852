"""The errors of a depth camera and of its tracking, as `worldflow::Simulator` makes them, for exported views."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

DEPTH_MILLIMETRES = 10
# Half of it in patches, and half as single pixels.
MISSING = 0.1
PATCH_SIDES = (6, 24)
SHIFT_METRES = 0.02
TURN_DEGREES = 1


def spoil(camera: dict[str, Any], depth: Path) -> dict[str, Any]:
    """Rewrites the file of depth, whose name is the seed, and gives the camera as it would be reported."""
    rng = np.random.default_rng(zlib.crc32(depth.name.encode()))
    clean = np.array(Image.open(depth))
    missing = np.zeros(clean.shape, bool)
    while missing.mean() < MISSING / 2:
        (top, left), (height, width) = rng.integers(clean.shape), rng.integers(*PATCH_SIDES, 2)
        missing[top : top + height, left : left + width] = True
    missing |= (rng.random(clean.shape) < MISSING / (2 - MISSING)) | (clean == 0)
    noisy = rng.normal(clean, DEPTH_MILLIMETRES).round().clip(0, 65535)
    Image.fromarray(np.where(missing, 0, noisy).astype(np.uint16)).save(depth)

    axis, direction = (vector / np.linalg.norm(vector) for vector in rng.normal(size=(2, 3)))
    cross, angle, error = np.cross(np.eye(3), axis), np.radians(TURN_DEGREES), np.eye(4)
    error[:3, :3] += np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross
    error[:3, 3] = SHIFT_METRES * direction
    return camera | {"pose": (np.array(camera["pose"]) @ error).tolist()}
