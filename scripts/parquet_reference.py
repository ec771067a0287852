"""Writes a small file of questions with Hugging Face's datasets, for tests/cli/onescene.rs.

python scripts/parquet_reference.py tests/reference/questions.parquet
"""

import io
import sys

from datasets import Dataset, Features, Image, Value
from PIL import Image as Pillow


def png(colour: str) -> bytes:
    file = io.BytesIO()
    Pillow.new("RGB", (48, 32), colour).save(file, "PNG")
    return file.getvalue()


def main() -> None:
    columns = {
        "image1": [{"bytes": png("red"), "path": None}, {"bytes": png("blue"), "path": "gone.png"}],
        "image2": ["1.png", "2.png"],
        "object_name": ["mug", "chair"],
        "count": [0, 3],
    }
    types = {"image1": Image(), "image2": Value("string"), "object_name": Value("string"), "count": Value("int64")}
    Dataset.from_dict(columns, features=Features(types)).to_parquet(sys.argv[1])


if __name__ == "__main__":
    main()
