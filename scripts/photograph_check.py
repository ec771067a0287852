"""Scores what worldflow confirms in photographs against COCO's boxes, beside the detector as it was published.

    python scripts/photograph_check.py target/release/worldflow photos/boxes.jsonl [--checkpoint RUN]

Each row has an `image` beside the file, and `objects` with a `category` and a `box`: left, top, right, bottom. A
detection is right if its centre lies in a box of its category that no likelier detection has taken. An object is large
if it spans a tenth of the picture's width or height.
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torchvision.ops import box_iou, nms
from transformers import AutoProcessor, OwlViTForObjectDetection

from measure import run

# COCO's name for each of ours that is scored. Its cups include glasses, which we do not count.
SAME = "apple, banana, book, bottle, bowl, carrot, donut, fork, knife, laptop, orange, scissors, spoon, wine glass"
SHARED = {name: name for name in SAME.split(", ")} | {
    "mug": "cup",
    "computer mouse": "mouse",
    "remote control": "remote",
}

# The default of transformers, and one near ours.
THRESHOLDS = [0.1, 0.2]


@dataclass
class Found:
    category: str
    score: float
    box: list[float]


def ours(binary: Path, model: list[str], image: Path) -> list[Found]:
    objects = run([binary, "infer", "--view", image, "--json", *model]).output["objects"]
    return [Found(one["category"], one["confidence"], one["boxes"][0]["box"]) for one in objects]


def untouched(detector: str, categories: list[str], images: list[Path]) -> list[list[Found]]:
    """At its own 768 by 768, asked for each category, with overlapping boxes suppressed."""
    model, processor = OwlViTForObjectDetection.from_pretrained(detector), AutoProcessor.from_pretrained(detector)
    prompts, found = [[f"a photo of a {name}" for name in categories]], []
    for image in (Image.open(path).convert("RGB") for path in images):
        output = model(**processor(text=prompts, images=image, return_tensors="pt"))
        [boxes] = processor.post_process_grounded_object_detection(output, min(THRESHOLDS), [image.size[::-1]])
        kept = nms(boxes["boxes"], boxes["scores"], 0.5)
        columns = (boxes[key][kept].tolist() for key in ("labels", "scores", "boxes"))
        found.append([Found(categories[label], score, box) for label, score, box in zip(*columns, strict=True)])
    return found


def is_large(box: list[float], size: tuple[int, int]) -> bool:
    return max((box[2] - box[0]) / size[0], (box[3] - box[1]) / size[1]) >= 0.1


def holds(box: list[float], found: Found) -> bool:
    return all(box[axis] <= (found.box[axis] + found.box[axis + 2]) / 2 <= box[axis + 2] for axis in (0, 1))


def score(images: list[Path], truths: list[list[Any]], founds: list[list[Found]]) -> str:
    confirmed = right = large = large_found = 0
    for image, truth, found in zip(images, truths, founds, strict=True):
        size, left = Image.open(image).size, [one for one in truth if one["category"] in SHARED.values()]
        large += sum(is_large(one["box"], size) for one in left)
        for one in sorted((one for one in found if one.category in SHARED), key=lambda one: -one.score):
            confirmed += 1
            if fits := [it for it in left if it["category"] == SHARED[one.category] and holds(it["box"], one)]:
                match = fits[int(box_iou(torch.tensor([one.box]), torch.tensor([it["box"] for it in fits])).argmax())]
                left.remove(match)
                right, large_found = right + 1, large_found + is_large(match["box"], size)
    return f"{right / confirmed:.0%} ({right} of {confirmed}) | {large_found / large:.0%} ({large_found} of {large})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("boxes", type=Path)
    arguments, model = parser.parse_known_args()
    torch.set_grad_enabled(False)
    rows = [json.loads(line) for line in arguments.boxes.read_text().splitlines()]
    images, truths = [arguments.boxes.parent / row["image"] for row in rows], [row["objects"] for row in rows]
    print("| | What it confirms is there | Large objects confirmed |\n|---|---|---|")
    print(f"| worldflow | {score(images, truths, [ours(arguments.binary, model, image) for image in images])} |")
    info = run([arguments.binary, "info", "--json", *model]).output
    found = untouched(info["detector"], info["categories"], images)
    for least in THRESHOLDS:
        kept = [[one for one in each if one.score >= least] for each in found]
        print(f"| untouched, from a score of {least} | {score(images, truths, kept)} |")


if __name__ == "__main__":
    main()
