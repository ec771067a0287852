"""Scores the counts that worldflow confirms in real pictures.

    python scripts/photograph_check.py target/release/worldflow --captures captures/ --coco coco/boxes.jsonl

Further flags go to `infer`. A capture is a folder with a `capture.json` that lists its `images`, and a `labels.json`
with the `counts` on its table and the `ambiguous` categories, which are not scored. A row of `boxes.jsonl` has an
`image` beside it, a `width` and `height`, and `objects` with a `category` and a `box`: left, top, right, bottom.

--geometry takes only the captures that have cameras, and gives the model those and any depth. A count closes below the
truth if it is under `counts` plus `hidden`, or under the least of an ambiguous category's `bounds`.
"""

import argparse
import json
import subprocess
from collections import Counter
from collections.abc import Iterator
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


def counts(infer: list[str], rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    lines = "".join(json.dumps(row, default=str) + "\n" for row in rows)
    done = subprocess.run([*infer, "--batch", "-"], input=lines, stdout=subprocess.PIPE, text=True)
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    if done.returncode:
        raise SystemExit("\n".join(["infer failed", *(answer["error"] for answer in answers if "error" in answer)]))
    return [answer["counts"] for answer in answers]


def share(part: int, whole: int) -> str:
    return f"{part / max(whole, 1):.1%} ({part} of {whole})"


def closed_too_low(found: dict[str, Any], labels: dict[str, Any]) -> Iterator[str]:
    least = Counter[str](labels["counts"]) + Counter[str](labels.get("hidden", {}))
    least |= Counter({name: bounds[0] for name, bounds in labels.get("bounds", {}).items()})
    for name, count in found.items():
        if count["upper"] is not None and count["upper"] < least[name]:
            yield f"{name} closes at {count['upper']}, and there are at least {least[name]}"


def score_captures(infer: list[str], root: Path, geometry: bool) -> None:
    rows: dict[Path, dict[str, Any]] = {}
    for folder in sorted(file.parent for file in root.glob("*/labels.json")):
        capture = json.loads((folder / "capture.json").read_text())
        if not geometry:
            rows[folder] = {"images": [folder / name for name in capture["images"]]}
        elif any(capture.get("cameras") or []):
            rows[folder] = {"capture": folder}
    right = confirmed = present = closed = too_low = 0
    for folder, found in zip(rows, counts(infer, list(rows.values())), strict=True):
        labels = json.loads((folder / "labels.json").read_text())
        truth = Counter[str](labels["counts"])
        ours = Counter({name: count["lower"] for name, count in found.items() if name not in labels["ambiguous"]})
        right, confirmed, present = right + (ours & truth).total(), confirmed + ours.total(), present + truth.total()
        closed += sum(count["upper"] is not None for count in found.values())
        print(f"  {folder.name}: false {dict(ours - truth)}, missed {dict(truth - ours)}")
        for fault in closed_too_low(found, labels):
            print(f"    {fault}")
            too_low += 1
    print(f"captures: {share(right, confirmed)} are there, {share(right, present)} confirmed, {closed} counts closed")
    print(f"{too_low} counts closed below the truth")


def is_large(row: dict[str, Any], box: list[float]) -> bool:
    return bool(max((box[2] - box[0]) / row["width"], (box[3] - box[1]) / row["height"]) >= LARGE)


def score_coco(infer: list[str], file: Path) -> None:
    rows = [json.loads(line) for line in file.read_text().splitlines()]
    answered = list(zip(rows, counts(infer, [{"images": [file.parent / row["image"]]} for row in rows]), strict=True))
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
    parser.add_argument("--geometry", action="store_true")
    arguments, flags = parser.parse_known_args()
    infer = [arguments.binary, "infer", *flags]
    if arguments.captures:
        score_captures(infer, arguments.captures, arguments.geometry)
    if arguments.coco:
        score_coco(infer, arguments.coco)


if __name__ == "__main__":
    main()
