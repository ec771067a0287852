"""Counts how often a faster dtype picks the next token that f32 picks, in worldflow and in transformers' bf16.

    python scripts/dtype_agreement.py target/release/worldflow --view a.jpg b.jpg c.jpg

Each picture is asked several questions. A position counts only while worldflow's dtype has written the same text as
its f32, so up to and including their first difference. transformers is made to read that text, in f32 and in bf16,
and is judged at the same positions.
"""

import argparse
import json
import subprocess
from pathlib import Path

import torch

from common import SMOLVLM
from native_reference import load, prompt
from peer import Tower

QUESTIONS = [
    "Describe the objects and their colours in a few sentences.",
    "Describe this picture in detail.",
    "What is on the table, and where is each thing?",
    "Write a short story about this picture.",
    "What might be hidden from view here, and why?",
    "How would you tidy this up? Give the steps.",
]
NEW_TOKENS = 64


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--backbone", default=SMOLVLM)
    parser.add_argument("--view", type=Path, nargs="+", required=True)
    arguments = parser.parse_args()
    cases = [(view, question) for view in arguments.view for question in QUESTIONS]

    def write(dtype: str) -> list[list[int]]:
        rows = "".join(json.dumps({"images": [str(view)], "question": question}) + "\n" for view, question in cases)
        command = [arguments.binary.resolve(), "infer", "--native", "--backbone", arguments.backbone, "--batch", "-"]
        command += ["--dtype", dtype, "--max-new-tokens", str(NEW_TOKENS)]
        lines = subprocess.run(command, input=rows, text=True, check=True, stdout=subprocess.PIPE).stdout.splitlines()
        return [json.loads(line)["token_ids"] for line in lines]

    def choose(dtype: str) -> list[list[int]]:
        model, processor = load(arguments.backbone, dtype)
        tower, choices = Tower(model), []
        for (view, question), text in zip(cases, exact, strict=True):
            tower.cached = None if question == QUESTIONS[0] else tower.last
            inputs = prompt(processor, [view], question=question).to(model.dtype)
            inputs["input_ids"] = torch.cat([inputs["input_ids"], torch.tensor([text])], 1)
            inputs["attention_mask"] = torch.ones_like(inputs["input_ids"])
            with torch.no_grad():
                choices.append(model(**inputs, logits_to_keep=len(text) + 1).logits[0, :-1].argmax(-1).tolist())
        return choices

    exact = write("f32")
    theirs = list(zip(choose("float32"), choose("bfloat16"), strict=True))
    for dtype in ("auto", "i8"):
        positions = ours = peer = 0
        for text, other, (wide, narrow) in zip(exact, write(dtype), theirs, strict=True):
            same = [one == two for one, two in zip(text, other, strict=False)]
            count = min([*same, False].index(False) + 1, len(same))
            positions, ours = positions + count, ours + sum(same[:count])
            peer += sum(one == two for one, two in zip(wide[:count], narrow[:count], strict=True))
        print(f"of {positions} positions, --dtype {dtype} picks f32's token at {ours} and transformers' bf16 at {peer}")


if __name__ == "__main__":
    main()
