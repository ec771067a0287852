"""Writes the toy Qwen checkpoints that the tests use, with what transformers and PEFT compute on them.

    python scripts/qwen_reference.py tests/reference

For each family there is `FAMILY/`, the checkpoint; `FAMILY.json`, its answers; and `FAMILY-lora.safetensors`, a random
adapter with the loss of one answer and its gradients. `native_reference.py` draws the `shapes` pictures.
"""

import argparse
from pathlib import Path
from typing import Any

import peft
import torch
import transformers
from PIL import Image
from safetensors.torch import save_file

from native_reference import QUESTION, answer, load, prompt
from random_qwen import FAMILIES, write_checkpoint, write_json

# Whole numbers of tokens, within the toys' limits, so that these are not resized.
FITTING = [(256, 160), (96, 224), (160, 96)]
REPLY = "at least 2<|im_end|>"


def lora_gradients(model: Any, processor: Any, views: list[Path]) -> dict[str, Any]:
    torch.manual_seed(1)
    lora = peft.LoraConfig(r=2, lora_alpha=6, target_modules=r".*language_model.*proj\w*")
    model = peft.get_peft_model(model, lora)
    trained = {name: tensor for name, tensor in model.named_parameters() if tensor.requires_grad}
    for tensor in trained.values():
        tensor.data = 0.1 * torch.randn_like(tensor)
    inputs = prompt(processor, views, REPLY)
    length = len(processor.tokenizer.encode(REPLY))
    logits = model(**inputs).logits[0, -length - 1 : -1]
    loss = torch.nn.functional.cross_entropy(logits, inputs["input_ids"][0, -length:])
    loss.backward()
    tensors = {"loss": loss.detach().reshape(1)}
    for name, tensor in trained.items():
        name = name.removeprefix("base_model.model.").replace(".default", "")
        tensors |= {f"adapter.{name}": tensor.data, f"gradient.{name}": tensor.grad}
    return tensors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder: Path = parser.parse_args().folder
    resized, fitting = ([folder / f"{kind}-{number}.png" for number in (1, 2, 3)] for kind in ("shapes", "fitting"))
    for source, target, size in zip(resized, fitting, FITTING, strict=True):
        Image.open(source).resize(size, Image.Resampling.NEAREST).save(target, optimize=True)

    for family in FAMILIES:
        write_checkpoint(family, folder / family)
        model, processor = load(str(folder / family))
        cases = [
            {"images": [view.name for view in views[:count]], **answer(model, processor, views[:count])}
            for views in (fitting, resized)
            for count in (1, 2, 3)
        ]
        write_json(
            folder / f"{family}.json", {"transformers": transformers.__version__, "question": QUESTION, "cases": cases}
        )
        save_file(lora_gradients(model, processor, fitting[:2]), folder / f"{family}-lora.safetensors")


if __name__ == "__main__":
    main()
