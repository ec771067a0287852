"""Pictures, depth and cameras, between Python's forms and the library's."""

from __future__ import annotations

import io
import json
import sys
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native

FilePath = str | PathLike[str]

# The modes that a PNG holds, and whose transparency or depth of colour the library treats as it does a file's.
PNG_MODES = {"1", "L", "LA", "P", "RGBA", "I", "I;16", "I;16B"}


def read_image(image: FilePath | bytes) -> NDArray[np.uint8]:
    """A picture's file, or its content, as the model sees it: upright RGB of shape (height, width, 3).

    Other decoders may round a JPEG's pixels differently.
    """
    return pixels(_native.View(image, "the picture"))


def pixels(view: _native.View) -> NDArray[np.uint8]:
    (width, height), rgb = view.rgb()
    return np.frombuffer(rgb, np.uint8).reshape(height, width, 3).copy()


def floats(content: bytes, shape: Sequence[int]) -> NDArray[np.float32]:
    return np.frombuffer(content, np.float32).reshape(shape).copy()


def picture(image: Any) -> tuple[int, int, bytes] | bytes | FilePath:
    if isinstance(image, str | bytes | PathLike):
        return image
    # Whoever has a PIL image has imported PIL, which is otherwise not needed.
    if "PIL.Image" in sys.modules and isinstance(image, sys.modules["PIL.Image"].Image):
        from PIL import ImageOps

        image = ImageOps.exif_transpose(image)
        if image.mode in PNG_MODES:
            image.save(file := io.BytesIO(), "PNG", compress_level=0)
            return file.getvalue()
        image = image.convert("RGB")
    array = np.asarray(image)
    if array.ndim == 0:
        raise TypeError(f"a picture must be a path, a PIL image or an array, and this is {type(image).__name__}")
    if array.ndim != 3 or array.shape[2] != 3:
        raise ValueError(f"a picture's array must have the shape (height, width, 3), and this has {array.shape}")
    if array.dtype != np.uint8:
        raise TypeError(f"a picture's array must be uint8, from 0 to 255, and this is {array.dtype}")
    return array.shape[1], array.shape[0], array.tobytes()


def depth_file(depth: FilePath | ArrayLike) -> bytes:
    if isinstance(depth, str | PathLike):
        return Path(depth).read_bytes()
    array = np.asarray(depth)
    np.save(file := io.BytesIO(), array.astype(np.float32) if array.dtype.kind == "f" else array, allow_pickle=False)
    return file.getvalue()


def camera(intrinsics: ArrayLike | None, pose: ArrayLike | None, distortion: ArrayLike | None) -> str:
    if intrinsics is None or pose is None:
        raise ValueError("a camera needs both `intrinsics` and `pose`; for a lone view, give numpy.eye(4) as the pose")
    fields: dict[str, Any] = {"intrinsics": matrix("intrinsics", intrinsics, 3, 3), "pose": matrix("pose", pose, 4, 4)}
    if distortion is not None:
        fields["distortion"] = np.asarray(distortion, float).ravel().tolist()
    return json.dumps(fields)


def matrix(name: str, values: ArrayLike, *shape: int) -> list[list[float]]:
    array = np.asarray(values, float)
    if array.shape != shape:
        raise ValueError(f"`{name}` must have the shape {shape}, and this has {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"`{name}` must have only finite numbers")
    return list(array.tolist())
