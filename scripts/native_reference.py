"""Writes what transformers answers on some pictures, as the reference for `worldflow infer --native`.

    python scripts/native_reference.py --out tests/reference/smolvlm.json
    python scripts/native_reference.py --out photos.json --view a.jpg b.png c.jpg

Without --view it draws three pictures of different sizes beside the output. There is one case for the first picture,
one for the first two, and so on. With --check, the given worldflow binary is held to each case.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from PIL import Image, ImageDraw
from transformers.image_utils import load_image

from common import SMOLVLM

QUESTION = "Describe the objects and their colours in a few sentences."
NEW_TOKENS = 12
TOLERANCE = 0.03


def draw_pictures(folder: Path) -> list[Path]:
    """Shapes on a two-tone ground: one picture wide, one tall and one smaller than the model's input."""
    paths = []
    for number, (width, height) in enumerate([(640, 427), (301, 777), (96, 96)], start=1):
        picture = Image.new("RGB", (width, height), "lightblue")
        pen = ImageDraw.Draw(picture)
        pen.rectangle((0, height * 0.55, width, height), fill="burlywood")
        for place, colour in enumerate(["red", "green", "navy"][: number + 1]):
            x, y, radius = width * (0.2 + 0.3 * place), height * 0.6, min(width, height) * 0.12
            shape = pen.rectangle if (number + place) % 2 else pen.ellipse
            shape((x - radius, y - radius, x + radius, y + radius), fill=colour, outline="black")
        paths.append(folder / f"shapes-{number}.png")
        picture.save(paths[-1], optimize=True)
    return paths


def load(backbone: str, dtype: str = "float32") -> tuple[Any, Any]:
    model = transformers.AutoModelForImageTextToText.from_pretrained(backbone, dtype=getattr(torch, dtype))
    return model, transformers.AutoProcessor.from_pretrained(backbone)


def prompt(processor: Any, views: Sequence[Any], reply: str = "", question: str = QUESTION) -> Any:
    content: list[dict[str, str]] = []
    for number in range(1, len(views) + 1):
        content += [{"type": "text", "text": f"View {number}:"}, {"type": "image"}]
    messages = [{"role": "user", "content": [*content, {"type": "text", "text": question}]}]
    text = processor.apply_chat_template(messages, add_generation_prompt=True, enable_thinking=False)
    images = [load_image(str(view) if isinstance(view, Path) else view) for view in views]
    unsplit = {"do_image_splitting": False} if hasattr(processor.image_processor, "do_image_splitting") else {}
    return processor(text=text + reply, images=[images], return_tensors="pt", **unsplit)


def answer(model: Any, processor: Any, views: list[Path]) -> dict[str, Any]:
    inputs = prompt(processor, views)
    output = model.generate(
        **inputs, max_new_tokens=NEW_TOKENS, do_sample=False, output_logits=True, return_dict_in_generate=True
    )
    prompt_tokens = inputs["input_ids"].shape[1]
    token_ids = output.sequences[0, prompt_tokens:].tolist()
    steps = zip(output.logits, token_ids, strict=True)
    return {
        "prompt_tokens": prompt_tokens,
        "token_ids": token_ids,
        "logprobs": [round(logits[0].log_softmax(-1)[token].item(), 5) for logits, token in steps],
        "answer": processor.decode(token_ids, skip_special_tokens=True).strip(),
    }


def agrees(binary: Path, backbone: str, views: list[Path], expected: dict[str, Any]) -> bool:
    command = [str(binary.resolve()), "infer", "--native", "--backbone", backbone, "--dtype", "f32", "--json"]
    command += ["--max-new-tokens", str(NEW_TOKENS), "--question", QUESTION, "--view", *map(str, views)]
    ours = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    same = all(ours[key] == expected[key] for key in ("prompt_tokens", "token_ids"))
    gap: float = max(abs(left - right) for left, right in zip(ours["logprobs"], expected["logprobs"], strict=False))
    print(f"{len(views)} views: same prompt length and tokens: {same}; log-probabilities within {gap:.4f}")
    return same and gap <= TOLERANCE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--backbone", default=SMOLVLM)
    parser.add_argument("--view", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--check", type=Path, metavar="BINARY")
    arguments = parser.parse_args()

    views: list[Path] = arguments.view or draw_pictures(arguments.out.parent)
    model, processor = load(arguments.backbone)
    shown = [views[:count] for count in range(1, len(views) + 1)]
    cases = [
        {"images": [os.path.relpath(view, arguments.out.parent) for view in some], **answer(model, processor, some)}
        for some in shown
    ]
    reference = {"transformers": transformers.__version__, "backbone": arguments.backbone, "question": QUESTION}
    arguments.out.write_text(json.dumps({**reference, "cases": cases}, indent=1) + "\n")

    if arguments.check:
        verdicts = [agrees(arguments.check, arguments.backbone, *pair) for pair in zip(shown, cases, strict=True)]
        sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
