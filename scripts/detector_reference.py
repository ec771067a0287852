"""Writes what transformers' detectors find in a picture, for the tests in crates/nn, or times OWL-ViT beside ours.

python scripts/detector_reference.py --out tests/reference/owlvit.json
python scripts/detector_reference.py --detr tests/reference/detr.json  # needs timm
python scripts/detector_reference.py --time target/release/worldflow
"""

import argparse
import json
import statistics
import time
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoProcessor, DetrForObjectDetection, OwlViTForObjectDetection

from common import PICTURES
from measure import run, spread

DETECTOR = "google/owlvit-base-patch32"
PICTURE = PICTURES[0]
NAMES = ["a red circle", "a photo of a blue square", "A teddy-bear's 2 mugs"]
SIZES = [(768, 768), (640, 512)]

DETR = "facebook/detr-resnet-50"
DETR_PICTURE = Path(__file__).parent.parent / "data/demo/view-2.png"
DETR_NAMES = ["cup", "wine glass", "pizza", "dining table"]
DETR_SIZES = [(640, 512), (320, 256)]


def pixels(processor: Any, size: tuple[int, int]) -> torch.Tensor:
    image = Image.open(PICTURE).convert("RGB")
    prepared = processor.image_processor(image, size={"width": size[0], "height": size[1]}, return_tensors="pt")
    return torch.as_tensor(prepared["pixel_values"])


def case(size: tuple[int, int], boxes: torch.Tensor, scores: torch.Tensor) -> dict[str, Any]:
    return {"size": size, "boxes": boxes.round(decimals=2).tolist(), "scores": scores.round(decimals=4).tolist()}


def reference(model: Any, processor: Any) -> dict[str, Any]:
    text, cases = processor.tokenizer(NAMES, padding="max_length", return_tensors="pt"), []
    for size in SIZES:
        found = model(**text, pixel_values=pixels(processor, size), interpolate_pos_encoding=True)
        boxes = found.pred_boxes[0].double() * torch.tensor([*size, *size])
        cases.append(case(size, boxes, found.logits[0].double().sigmoid()))
    return {"names": NAMES, "cases": cases}


def detr_reference() -> dict[str, Any]:
    model, processor = DetrForObjectDetection.from_pretrained(DETR), AutoImageProcessor.from_pretrained(DETR)
    classes, cases = [model.config.label2id[name] for name in DETR_NAMES], []
    for size in DETR_SIZES:
        image = Image.open(DETR_PICTURE).convert("RGB").resize(size, Image.Resampling.BICUBIC)
        found = model(**processor(image, do_resize=False, return_tensors="pt"))
        boxes = found.pred_boxes[0].double() * torch.tensor([*size, *size])
        cases.append(case(size, boxes, found.logits[0].double().softmax(-1)[:, classes]))
    return {"names": DETR_NAMES, "cases": cases}


def seconds(model: Any, processor: Any, dtype: torch.dtype) -> list[float]:
    """For the image tower and both heads at 640 by 512, with the names already embedded."""
    model, names, times = model.to(dtype), torch.randn(1, 76, 512).to(dtype), []
    for _ in range(4):
        start = time.perf_counter()
        grid = model.image_embedder(pixels(processor, SIZES[1]).to(dtype), interpolate_pos_encoding=True)[0]
        model.class_predictor(grid.flatten(1, 2), names)
        model.box_predictor(grid.flatten(1, 2), grid, interpolate_pos_encoding=True)
        times.append(time.perf_counter() - start)
    return times[1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    job = parser.add_mutually_exclusive_group(required=True)
    job.add_argument("--out", type=Path)
    job.add_argument("--detr", type=Path)
    job.add_argument("--time", type=Path, metavar="BINARY")
    arguments = parser.parse_args()
    torch.set_grad_enabled(False)
    if arguments.detr:
        arguments.detr.write_text(json.dumps(detr_reference(), separators=(",", ":")) + "\n")
        return
    model, processor = OwlViTForObjectDetection.from_pretrained(DETECTOR), AutoProcessor.from_pretrained(DETECTOR)
    if arguments.out:
        arguments.out.write_text(json.dumps(reference(model, processor), separators=(",", ":")) + "\n")
        return
    bench = [arguments.time, "bench", "--detector", DETECTOR, "--view", PICTURE, "--runs", 5, "--json"]
    ours = run(bench).output["detector"]
    print(f"worldflow: {spread(ours)} s")
    for dtype in torch.float32, torch.bfloat16:
        theirs = seconds(model, processor, dtype)
        print(f"{dtype}: {spread(theirs)} s, {statistics.median(theirs) / statistics.median(ours):.2f} times ours")


if __name__ == "__main__":
    main()
