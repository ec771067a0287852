"""Writes one small array of numbers in each way that masks and depth maps are saved, for the tests of their reader.

python scripts/raster_reference.py tests/reference/rasters
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image


def main(out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    rows, columns = np.indices((3, 5))
    ids = ((columns + 3 * rows) % 4).astype(np.uint8)
    binary, integers, floats = ids % 2 == 1, ids.astype(np.uint16) * 300, ids.astype(np.float32) / 4

    palette = Image.fromarray(ids)
    palette.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0, 128, 128, 0])
    pictures = {
        "bytes-grey.png": Image.fromarray(ids),
        "bytes-grey.tiff": Image.fromarray(ids),
        "bytes-grey.bmp": Image.fromarray(ids),
        "bytes-rgb.png": Image.fromarray(ids).convert("RGB"),
        "bytes-rgba.png": Image.fromarray(ids).convert("RGBA"),
        "bytes-binary.png": Image.fromarray(binary),
        "palette-colours.png": palette,
        "integers-16.png": Image.fromarray(integers),
        "integers-32.tiff": Image.fromarray(integers.astype(np.int32)),
        "floats-32.tiff": Image.fromarray(floats),
        "refused-lossy.jpg": Image.fromarray(ids),
        "refused-colours.png": palette.convert("RGB"),
    }
    for name, picture in pictures.items():
        picture.save(out / name)
    np.save(out / "bytes-binary.npy", binary)
    np.save(out / "integers-16.npy", integers)
    np.save(out / "integers-64.npy", integers.astype(np.int64))
    np.save(out / "floats-32.npy", floats)
    np.save(out / "floats-channel.npy", floats[..., None].astype(">f8"))
    np.save(out / "floats-columns.npy", np.asfortranarray(floats))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
