"""Fits the two linear classifiers of data/render-test.json: a render against a photograph, and clear against spoilt.

    python scripts/render_test.py --renders DATA... --photographs FOLDER... --out data/render-test.json

DATA is from `worldflow generate`, and the folders hold JPEG files at any depth. Each bias is put where few clear
renders fail in cross-validation. The pictures of a scene, or of a capture, stay in one fold.
"""

import argparse
import io
import json
import random
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageEnhance, ImageFilter
from transformers import AutoImageProcessor, OwlViTForObjectDetection

CHECKPOINT = json.loads((Path(__file__).parent.parent / "models/worldflow.json").read_text())
LAYER, PIXELS = (CHECKPOINT["config"]["surface"][key] for key in ("detector_layer", "detector_pixels"))
FOLDS = 5
DECAY = 0.003

# A picture passes unless its logit is more than the margin below all but this share of the clear renders'.
LEAST_SURE, MARGIN = 0.005, 1.0

Change = Callable[[Image.Image], Image.Image]


def shrunk(image: Image.Image, side: int) -> Image.Image:
    image = image.copy()
    image.thumbnail((side, side), Image.Resampling.LANCZOS)
    return image


def cropped(image: Image.Image) -> Image.Image:
    width, height = (round(side * random.uniform(0.5, 0.9)) for side in image.size)
    left, top = random.randint(0, image.width - width), random.randint(0, image.height - height)
    return image.crop((left, top, left + width, top + height))


def compressed(image: Image.Image, least: int, most: int) -> Image.Image:
    image.save(file := io.BytesIO(), "JPEG", quality=random.randint(least, most))
    return Image.open(file)


def blurred(image: Image.Image, least: float, most: float) -> Image.Image:
    return image.filter(ImageFilter.GaussianBlur(random.uniform(least, most)))


def noisy(image: Image.Image) -> Image.Image:
    noise = np.random.default_rng(0).normal(0, random.uniform(12, 35), (image.height, image.width, 3))
    return Image.fromarray(np.clip(np.asarray(image) + noise, 0, 255).astype(np.uint8))


# Each makes a photograph more like a render.
DISGUISES: list[Change] = [
    lambda image: shrunk(image, 320),
    lambda image: shrunk(cropped(image), random.choice([320, 640])),
    lambda image: blurred(shrunk(image, random.choice([320, 640])), 0.7, 2),
    lambda image: shrunk(image, random.choice([320, 640])).convert("L"),
]

# For a render 320 pixels wide. The renderer's own blur is at most 1.
SPOILERS: list[Change] = [
    lambda image: blurred(image, 1.4, 2),
    lambda image: blurred(image, 1.4, 4),
    lambda image: shrunk(image, random.randint(80, 150)),
    lambda image: image.convert("L"),
    lambda image: compressed(image, 3, 15),
    lambda image: ImageEnhance.Brightness(image).enhance(random.uniform(0.1, 0.3)),
    lambda image: ImageEnhance.Contrast(image).enhance(random.uniform(0.1, 0.3)),
    noisy,
]


def examples(renders: list[Path], photographs: list[Path]) -> Iterator[tuple[str, str, Image.Image]]:
    """Each picture after its kind and its group."""
    for shard in sorted(shard for folder in renders for shard in folder.glob("*-scenes-*.tar")):
        with tarfile.open(shard) as archive:
            for member in archive:
                scene, view, *rest = member.name.split(".")
                if view.startswith("view") and rest == ["png"] and (file := archive.extractfile(member)):
                    image = Image.open(file).convert("RGB")
                    yield "clear", scene, compressed(image, 70, 95) if random.random() < 0.15 else image
                    if random.random() < 0.6:
                        yield "spoilt", scene, random.choice(SPOILERS)(shrunk(image, 320))
    for path in sorted(path for folder in photographs for path in folder.rglob("*.jpg")):
        is_capture = (path.parent / "capture.json").exists()
        image, group = Image.open(path).convert("RGB"), str(path.parent if is_capture else path)
        for change in [lambda image: image, *random.sample(DISGUISES, 3 if is_capture else 1)]:
            yield "photograph", group, change(image)


def encoder() -> Callable[[Image.Image], torch.Tensor]:
    """Gives the mean patch of the middle layer, with each patch at unit scale."""
    name = CHECKPOINT["surface"]["detector"]["name"]
    tower = OwlViTForObjectDetection.from_pretrained(name).owlvit.vision_model
    tower.requires_grad_(False)
    tower.encoder.layers, processor = tower.encoder.layers[:LAYER], AutoImageProcessor.from_pretrained(name)

    def encode(image: Image.Image) -> torch.Tensor:
        width, height = (round(side * (PIXELS / image.width / image.height) ** 0.5 / 32) * 32 for side in image.size)
        pixels = processor(image.convert("RGB"), size={"width": width, "height": height}, return_tensors="pt")
        patches = tower(**pixels, interpolate_pos_encoding=True).last_hidden_state[0, 1:]
        return torch.as_tensor(patches / patches.square().mean(1, keepdim=True).sqrt()).mean(0)

    return encode


def regress(features: torch.Tensor, passes: torch.Tensor) -> tuple[torch.Tensor, float]:
    mean, spread = features.mean(0), features.std(0)
    weights, bias = torch.zeros(features.shape[1], requires_grad=True), torch.zeros(1, requires_grad=True)
    optimiser = torch.optim.LBFGS([weights, bias], max_iter=300, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        logits = (features - mean) / spread @ weights + bias
        total = torch.nn.functional.binary_cross_entropy_with_logits(logits, passes.float()) + DECAY * weights @ weights
        total.backward()
        return total

    optimiser.step(loss)
    plain = weights.detach() / spread
    return plain, float(bias.detach() - plain @ mean)


def fit(name: str, features: torch.Tensor, kinds: list[str], groups: list[str], failing: str) -> dict[str, object]:
    kept = [row for row, kind in enumerate(kinds) if kind in ("clear", failing)]
    features, passes = features[kept], torch.tensor([kinds[row] == "clear" for row in kept])
    fold_of = {group: number % FOLDS for number, group in enumerate(sorted(set(groups)))}
    folds, held_out = torch.tensor([fold_of[groups[row]] for row in kept]), torch.zeros(len(kept))
    for fold in range(FOLDS):
        weights, bias = regress(features[folds != fold], passes[folds != fold])
        held_out[folds == fold] = features[folds == fold] @ weights + bias
    bar = float(held_out[passes].quantile(LEAST_SURE)) - MARGIN
    failed, passed = int((held_out[passes] <= bar).sum()), int((held_out[~passes] > bar).sum())
    print(f"{name}: {failed} of {int(passes.sum())} clear fail, and {passed} of {int((~passes).sum())} {failing} pass")
    print(f"  the bar is {bar:.1f}, and the surest {failing} has {float(held_out[~passes].max()):.1f}")
    weights, bias = regress(features, passes)
    return {"weights": [round(weight, 3) for weight in weights.tolist()], "bias": round(bias - bar, 3)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--renders", type=Path, nargs="+", required=True)
    parser.add_argument("--photographs", type=Path, nargs="+", required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--cache", type=Path, default=Path("render-test.pt"), help="where the features are kept")
    arguments = parser.parse_args()
    random.seed(0)
    if not arguments.cache.exists():
        encode, pictures = encoder(), examples(arguments.renders, arguments.photographs)
        torch.save([(kind, group, encode(image)) for kind, group, image in pictures], arguments.cache)
    kinds, groups, rows = map(list, zip(*torch.load(arguments.cache), strict=True))
    fitted = {
        "detector": CHECKPOINT["surface"]["detector"]["fingerprint"],
        "layer": LAYER,
        "render": fit("render", torch.stack(rows), kinds, groups, "photograph"),
        "clear": fit("clear", torch.stack(rows), kinds, groups, "spoilt"),
    }
    arguments.out.write_text(json.dumps(fitted, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
