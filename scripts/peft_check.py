"""Checks that PEFT, given an exported adapter and our subset tokens, answers as `worldflow infer` does.

    python scripts/peft_check.py target/release/worldflow EXPORT --view a.jpg b.jpg

The export must come from a run with `model.view_pixels = 0`, the backbone's own preprocessing, and no query tokens.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import peft
import torch
from safetensors.torch import load_file

from native_reference import NEW_TOKENS, QUESTION, TOLERANCE, load, prompt


def with_room(inputs: Any, closing: int, length: int) -> tuple[dict[str, Any], int]:
    """Repeats the token that closes the last image `length` more times, and says where the repeats start."""
    shape = inputs["input_ids"].shape
    last = int((inputs["input_ids"][0] == closing).nonzero()[-1])
    order = [*range(last), *[last] * length, *range(last, shape[1])]
    return {key: value[:, order] if value.shape == shape else value for key, value in inputs.items()}, last + 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("export", type=Path)
    parser.add_argument("--view", type=Path, nargs="+", required=True)
    arguments = parser.parse_args()
    binary, description = arguments.binary.resolve(), json.loads((arguments.export / "worldflow.json").read_text())
    config = description["config"]
    if config["model"]["view_pixels"] or config.get("queries", {}).get("enabled"):
        parser.error(f"{arguments.export} was not trained with model.view_pixels = 0 and queries.enabled = false")

    def worldflow(*words: str) -> Any:
        command = [binary, *words, "--checkpoint", arguments.export, "--json", "--view", *arguments.view]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    ours = worldflow("infer", "--answerer=generator", "--question", QUESTION, "--max-new-tokens", str(NEW_TOKENS))
    with tempfile.TemporaryDirectory() as folder:
        subsets = load_file(worldflow("export", "tokens", "--out", f"{folder}/tokens")["out"])["projected_tokens"]
        subsets = subsets.flatten(0, 1).clone()

    model, processor = load(description["backbone"]["name"])
    model = peft.PeftModel.from_pretrained(model, arguments.export)
    closing = getattr(processor, "vision_end_token", "<fake_token_around_image>")
    closing_id = processor.tokenizer.convert_tokens_to_ids(closing)
    inputs, start = with_room(prompt(processor, arguments.view), closing_id, len(subsets))

    def insert_subsets(_module: Any, _ids: Any, embeddings: Any) -> None:
        if embeddings.shape[:2] == inputs["input_ids"].shape:
            embeddings[0, start : start + len(subsets)] = subsets

    model.get_input_embeddings().register_forward_hook(insert_subsets)

    def gap() -> tuple[bool, float]:
        output = model.generate(
            **inputs, max_new_tokens=NEW_TOKENS, do_sample=False, output_logits=True, return_dict_in_generate=True
        )
        steps = zip(output.logits, ours["token_ids"], ours["logprobs"], strict=False)
        largest = max(abs(torch.log_softmax(logits[0], -1)[token].item() - logprob) for logits, token, logprob in steps)
        return output.sequences[0, ours["prompt_tokens"] :].tolist() == ours["token_ids"], largest

    same, largest = gap()
    with model.disable_adapter():
        print(f"same tokens: {same}; log-probabilities within {largest:.4f}, and {gap()[1]:.4f} without the adapter")
    sys.exit(0 if same and largest <= TOLERANCE else 1)


if __name__ == "__main__":
    main()
