"""Writes one small picture as people save photographs, for the tests of reading them.

python scripts/photograph_reference.py tests/reference/photographs

Each file should read as `clean.png` does, or as `grey.png` if its name begins with that word.
"""

import struct
import sys
import zlib
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image

ORIENTATION = 0x0112
# What was done to the stored pixels, for each EXIF orientation from 2 on.
TURNS = ["FLIP_LEFT_RIGHT", "ROTATE_180", "FLIP_TOP_BOTTOM", "TRANSPOSE", "ROTATE_90", "TRANSVERSE", "ROTATE_270"]


def deep_png(picture: Image.Image) -> bytes:
    """Pillow writes no colour in 16 bits."""
    rows = b"".join(b"\0" + row.tobytes() for row in (np.asarray(picture).astype(int) * 257).astype(">u2"))
    header = struct.pack(">IIBBBBB", *picture.size, 16, 2, 0, 0, 0)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )


def main(out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    blocks = [[[200, 40, 40], [40, 180, 60], [255, 255, 255]], [[30, 60, 210], [230, 200, 40], [20, 20, 20]]]
    clean = Image.fromarray(np.array(blocks, np.uint8)).resize((24, 16), Image.Resampling.NEAREST)
    grey, palette = clean.convert("L"), clean.quantize(6)
    # The white block is a transparent black one.
    clear = np.asarray(clean.convert("RGBA")).copy()
    clear[:8, 16:] = 0
    alpha, deep = Image.fromarray(clear), Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)

    jpeg = {"quality": 98, "subsampling": 0}
    heic = {"quality": -1, "chroma": 444}
    files: list[tuple[str, Image.Image, dict[str, object]]] = [
        ("clean.png", clean, {}),
        ("palette.png", palette, {}),
        ("palette-alpha.png", alpha.quantize(6), {}),
        ("alpha.png", alpha, {}),
        ("grey.png", grey, {}),
        ("grey-alpha.png", alpha.convert("LA"), {}),
        ("grey-16.png", deep, {}),
        ("baseline.jpg", clean, {**jpeg}),
        ("progressive.jpg", clean, {**jpeg, "progressive": True}),
        ("cmyk.jpg", clean.convert("CMYK"), {**jpeg}),
        ("cmyk-progressive.jpg", clean.convert("CMYK"), {**jpeg, "progressive": True}),
        ("grey.jpg", grey, {**jpeg}),
        ("lossless.webp", clean, {"lossless": True}),
        ("alpha.webp", alpha, {"lossless": True}),
        ("grey-lossy.webp", grey, {"quality": 100}),
        ("plain.tiff", clean, {}),
        ("lzw.tiff", clean, {"compression": "tiff_lzw"}),
        ("deflate-alpha.tiff", alpha, {"compression": "tiff_adobe_deflate"}),
        ("packbits-cmyk.tiff", clean.convert("CMYK"), {"compression": "packbits"}),
        ("jpeg.tiff", clean, {"compression": "jpeg", "quality": 98}),
        ("grey-16.tiff", deep, {}),
        ("plain.gif", palette, {}),
        ("refused.avif", clean, {}),
        ("plain.heic", clean, {**heic}),
        ("plain.bmp", clean, {}),
        ("palette.bmp", palette, {}),
    ]
    for number, turn in enumerate(TURNS, 2):
        exif, stored = Image.Exif(), clean.transpose(Image.Transpose[turn])
        exif[ORIENTATION] = number
        files.append((f"turned-{number}.jpg", stored, {**jpeg, "exif": exif}))
        if number == 6:
            files.append(("turned-6.heic", stored, {**heic, "exif": exif.tobytes()}))
            files += [
                (f"turned-6.{kind}", stored, {"lossless": True, "exif": exif}) for kind in ["png", "webp", "tiff"]
            ]
    pillow_heif.register_heif_opener()
    for name, picture, options in files:
        picture.save(out / name, None, **options)
    (out / "colour-16.png").write_bytes(deep_png(clean))
    write_jpegs(out.parent / "jpegs")


def write_jpegs(out: Path) -> None:
    """Large enough to be given holes: waves with noise, above an even area that good codes store as zeros."""
    out.mkdir(exist_ok=True)
    rows, columns = np.indices((320, 256))
    waves = np.stack([np.sin(columns / (9 + 4 * band)) * np.cos(rows / 13) for band in range(3)], -1)
    pixels = 128 + 80 * waves + np.random.default_rng(0).normal(0, 14, waves.shape)
    pixels[48:-32] = 128
    picture = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
    picture.save(out / "baseline.jpg")
    picture.save(out / "optimised.jpg", optimize=True)
    picture.save(out / "restarts.jpg", restart_marker_rows=1)
    picture.save(out / "progressive.jpg", progressive=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
