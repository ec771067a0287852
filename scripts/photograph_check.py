"""Scores the counts that worldflow confirms in real pictures.

    python scripts/photograph_check.py target/release/worldflow --captures captures/ --coco coco/boxes.jsonl

Further flags go to `infer`. A capture is a folder with a `capture.json` that lists its `images`, and a `labels.json`
with the `counts` on its table and the `ambiguous` categories, which are not scored. A row of `boxes.jsonl` has an
`image` beside it, a `width` and `height`, and `objects` with a `category` and a `box`: left, top, right, bottom.
"""

import argparse
import json
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

# COCO's name for each of ours that is scored. Its cups include glasses, so mugs are not.
SAME = "apple banana book bottle bowl broccoli carrot donut fork keyboard knife laptop orange scissors spoon"
SHARED = {name: name for name in [*SAME.split(), "teddy bear", "wine glass"]} | {
    "computer mouse": "mouse",
    "phone": "cell phone",
    "remote control": "remote",
}

# The share of a picture's width or height that a large object spans.
LARGE = 0.1


def counts(infer: list[str], tables: list[list[Path]]) -> list[dict[str, Any]]:
    rows = "".join(json.dumps({"images": [str(image) for image in images]}) + "\n" for images in tables)
    output = subprocess.run([*infer, "--batch", "-"], input=rows, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [json.loads(line)["counts"] for line in output.splitlines()]


def share(part: int, whole: int) -> str:
    return f"{part / max(whole, 1):.1%} ({part} of {whole})"


def score_captures(infer: list[str], root: Path) -> None:
    folders = sorted(file.parent for file in root.glob("*/labels.json"))
    tables = [[one / name for name in json.loads((one / "capture.json").read_text())["images"]] for one in folders]
    right = confirmed = present = closed = 0
    for folder, found in zip(folders, counts(infer, tables), strict=True):
        labels = json.loads((folder / "labels.json").read_text())
        truth = Counter[str](labels["counts"])
        ours = Counter({name: count["lower"] for name, count in found.items() if name not in labels["ambiguous"]})
        right, confirmed, present = right + (ours & truth).total(), confirmed + ours.total(), present + truth.total()
        closed += sum(count["upper"] is not None for count in found.values())
        print(f"  {folder.name}: false {dict(ours - truth)}, missed {dict(truth - ours)}")
    print(f"captures: {share(right, confirmed)} are there, {share(right, present)} confirmed, {closed} counts closed")


def is_large(row: dict[str, Any], box: list[float]) -> bool:
    return bool(max((box[2] - box[0]) / row["width"], (box[3] - box[1]) / row["height"]) >= LARGE)


def score_coco(infer: list[str], file: Path) -> None:
    rows = [json.loads(line) for line in file.read_text().splitlines()]
    answered = list(zip(rows, counts(infer, [[file.parent / row["image"]] for row in rows]), strict=True))
    for name, half in [("odd rows, on which thresholds were chosen", answered[::2]), ("even rows", answered[1::2])]:
        right = confirmed = large = found_large = closed = 0
        for row, found in half:
            ours = Counter({theirs: found[own]["lower"] for own, theirs in SHARED.items()})
            scored = [one for one in row["objects"] if one["category"] in SHARED.values()]
            truth = Counter(one["category"] for one in scored)
            big = Counter(one["category"] for one in scored if is_large(row, one["box"]))
            right, confirmed = right + (ours & truth).total(), confirmed + ours.total()
            found_large, large = found_large + (ours & big).total(), large + big.total()
            closed += sum(count["upper"] is not None for count in found.values())
        print(f"{name}: {share(right, confirmed)} are there, {share(found_large, large)} large, {closed} counts closed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("--captures", type=Path)
    parser.add_argument("--coco", type=Path)
    arguments, flags = parser.parse_known_args()
    infer = [arguments.binary, "infer", *flags]
    if arguments.captures:
        score_captures(infer, arguments.captures)
    if arguments.coco:
        score_coco(infer, arguments.coco)


if __name__ == "__main__":
    main()
