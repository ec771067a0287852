"""Has transformers and PEFT do the work that worldflow is timed on, and prints the result as JSON.

    python scripts/peer.py phases --backbone B --view a.jpg b.jpg     as `worldflow bench`
    python scripts/peer.py answer --backbone B --view a.jpg b.jpg     as `worldflow infer --native`, 16 tokens
    python scripts/peer.py stage3 --backbone B --questions DIR        on a folder from `worldflow export questions`
    python scripts/peer.py detector --detector D --view a.jpg         as `worldflow bench --detector`

Attention is PyTorch's fused `sdpa`, the output head runs only where it is needed, and AdamW is the fused one.
"""

import argparse
import functools
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.image_utils import load_image

from common import read_rows
from native_reference import load, prompt

NEW_TOKENS = 16
QUESTIONS_PER_UPDATE = 16
DETECTOR_PIXELS = 640 * 512


def now() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def timed(work: Callable[[], Any], runs: int, units: int = 1) -> list[float]:
    """The seconds that each of the `units` took in each run, after one run to warm up."""
    work()
    ends = [now()]
    for _ in range(runs):
        work()
        ends.append(now())
    return [(end - start) / units for start, end in zip(ends, ends[1:], strict=False)]


class Tower:
    """Stands in for a model's vision tower, and can give features that were computed before."""

    def __init__(self, model: Any) -> None:
        self.compute = model.model.get_image_features
        self.cached: Any = None
        self.last: Any = None
        model.model.get_image_features = functools.update_wrapper(self, self.compute, updated=[])

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        self.last = self.compute(*arguments, **options) if self.cached is None else self.cached
        return self.last


def with_lora(model: Any) -> tuple[Any, Any]:
    import peft  # Importing it takes seconds, which `answer` must not be charged.

    linear = [name for name, module in model.named_modules() if isinstance(module, torch.nn.Linear)]
    targets = [name for name in linear if "text_model" in name or "language_model" in name]
    config = peft.LoraConfig(r=16, lora_alpha=32, lora_dropout=0.05, target_modules=targets)
    model = peft.get_peft_model(model, config).train()
    return model, torch.optim.AdamW([tensor for tensor in model.parameters() if tensor.requires_grad], 1e-5, fused=True)


def learn(model: Any, inputs: Any, answer_tokens: int) -> None:
    logits = model(**inputs, use_cache=False, logits_to_keep=answer_tokens + 1).logits[0, :-1]
    torch.nn.functional.cross_entropy(logits.float(), inputs["input_ids"][0, -answer_tokens:]).backward()


def phases(model: Any, processor: Any, views: list[Path], runs: int, only: list[str]) -> dict[str, Any]:
    tower, inputs = Tower(model), prompt(processor, views).to(model.device, model.dtype)
    found: dict[str, Any] = {"prompt_tokens": inputs["input_ids"].shape[1]}
    pictures = [load_image(str(view)) for view in views]

    def see() -> None:
        fresh = prompt(processor, pictures).to(model.device, model.dtype)
        tower.compute(fresh["pixel_values"], fresh.get("image_grid_thw", fresh.get("pixel_attention_mask")))

    def decode() -> float:
        times = []

        def note(_ids: Any, scores: Any) -> Any:
            times.append(now())
            return scores

        length = {"min_new_tokens": NEW_TOKENS + 1, "max_new_tokens": NEW_TOKENS + 1}
        model.generate(**inputs, **length, do_sample=False, logits_processor=[note])
        return (times[-1] - times[0]) / NEW_TOKENS

    with torch.no_grad():
        if "vision" in only:
            found["vision"] = timed(see, runs, len(views))
        model(**inputs, logits_to_keep=1)
        tower.cached = tower.last
        if "prefill" in only:
            found["prefill"] = timed(lambda: model(**inputs, use_cache=True, logits_to_keep=1), runs)
        if "decode" in only:
            found["decode"] = [decode() for _ in range(runs + 1)][1:]

    if "lora_step" in only:
        shape = inputs["input_ids"].shape
        order = [*range(shape[1]), *range(shape[1] - NEW_TOKENS, shape[1])]
        longer = {key: value[:, order] if value.shape == shape else value for key, value in inputs.items()}
        adapted, optimiser = with_lora(model)

        def step() -> None:
            learn(adapted, longer, NEW_TOKENS)
            optimiser.step()
            optimiser.zero_grad()

        found["lora_step"] = timed(step, runs)
    return found


def stage3(model: Any, processor: Any, folder: Path, count: int) -> dict[str, Any]:
    """Seconds for a question, on `count` of them evenly spaced. The views are square, and keep their size."""
    rows = read_rows(folder / "questions.jsonl")
    rows = [rows[place * len(rows) // count] for place in range(count)]
    side = load_image(str(folder / rows[0]["images"][0])).width
    processor.image_seq_len = (side // model.config.vision_config.patch_size // model.config.scale_factor) ** 2
    sizes = {"size": {"longest_edge": side}, "max_image_size": {"longest_edge": side}, "do_image_splitting": False}
    tower, (model, optimiser) = Tower(model), with_lora(model)

    def prepare(row: dict[str, Any]) -> tuple[Any, int]:
        shown = [part for label in row["labels"] for part in ({"type": "text", "text": f"{label}:"}, {"type": "image"})]
        turn = {"role": "user", "content": [*shown, {"type": "text", "text": row["question"]}]}
        answer = f" {row['answer']}<end_of_utterance>"
        text = processor.apply_chat_template([turn], add_generation_prompt=True) + answer
        images = [load_image(str(folder / name)) for name in row["images"]]
        inputs = processor(text=text, images=[images], return_tensors="pt", **sizes).to(model.device, model.dtype)
        return inputs, len(processor.tokenizer.encode(answer, add_special_tokens=False))

    def update(number: int) -> None:
        if (number + 1) % QUESTIONS_PER_UPDATE == 0:
            optimiser.step()
            optimiser.zero_grad()

    learn(model, *prepare(rows[0]))
    kept, start = [], now()
    for number, row in enumerate(rows):
        example = prepare(row)
        learn(model, *example)
        update(number)
        kept.append((example, tower.last))
    middle = now()
    for number, (example, features) in enumerate(kept):
        tower.cached = features
        learn(model, *example)
        update(number)
    return {"usual": [(middle - start) / count], "cached": [(now() - middle) / count]}


def detector(name: str, views: list[Path], runs: int, device: str, dtype: torch.dtype) -> dict[str, Any]:
    """An OWL-ViT's image tower and both its heads, at the presets' area, up to having the results on the CPU."""
    model = transformers.OwlViTForObjectDetection.from_pretrained(name, dtype=dtype).to(device)
    processor, pictures = (
        transformers.AutoImageProcessor.from_pretrained(name),
        [load_image(str(view)) for view in views],
    )
    names = torch.randn(1, 76, model.config.text_config.hidden_size).to(device, dtype)

    def look() -> None:
        for picture in pictures:
            scale, patch = (
                (DETECTOR_PIXELS / picture.width / picture.height) ** 0.5,
                model.config.vision_config.patch_size,
            )
            size = {side: round(getattr(picture, side) * scale / patch) * patch for side in ("width", "height")}
            pixels = processor(picture, size=size, return_tensors="pt")["pixel_values"].to(device, dtype)
            grid = model.image_embedder(pixels, interpolate_pos_encoding=True)[0]
            logits = model.class_predictor(grid.flatten(1, 2), names)[0]
            boxes = model.box_predictor(grid.flatten(1, 2), grid, interpolate_pos_encoding=True)
            logits.cpu(), boxes.cpu()

    with torch.no_grad():
        return {"detector": timed(look, runs, len(views))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", choices=["phases", "answer", "stage3", "detector"])
    weights = parser.add_mutually_exclusive_group(required=True)
    weights.add_argument("--backbone")
    weights.add_argument("--detector")
    parser.add_argument("--view", type=Path, nargs="+")
    parser.add_argument("--questions", type=Path)
    parser.add_argument("--dtype", default="float32", choices=["float32", "bfloat16"])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", nargs="+", default=["vision", "prefill", "decode", "lora_step"])
    arguments = parser.parse_args()

    if arguments.work == "detector":
        dtype = getattr(torch, arguments.dtype)
        print(json.dumps(detector(arguments.detector, arguments.view, arguments.runs, arguments.device, dtype)))
        return
    model, processor = load(arguments.backbone, arguments.dtype)
    model.to(arguments.device)
    if arguments.work == "phases":
        found = phases(model, processor, arguments.view, arguments.runs, arguments.only)
    elif arguments.work == "stage3":
        found = stage3(model, processor, arguments.questions, QUESTIONS_PER_UPDATE)
    else:
        inputs = prompt(processor, arguments.view).to(model.device, model.dtype)
        tokens = model.generate(**inputs, max_new_tokens=NEW_TOKENS, do_sample=False)[0, inputs["input_ids"].shape[1] :]
        found = {"token_ids": tokens.tolist()}
    print(json.dumps(found))


if __name__ == "__main__":
    main()
