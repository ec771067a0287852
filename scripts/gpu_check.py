"""Checks that a GPU gives the CPU's numbers, and measures its speed and memory beside transformers.

    scripts/gpu-check                              SmolVLM-256M-Instruct, with its real weights
    scripts/gpu-check --backbone Qwen/Qwen3.5-9B   any hub id or folder
    scripts/gpu-check --backbone 9b                random weights of that Qwen3.5's sizes: 0.8b or 9b

It builds worldflow unless --binary is given, and needs PyTorch, torchvision, transformers and PEFT. transformers is
timed only on a GPU that PyTorch has, and memory is read only from NVIDIA's. It exits with 1 if any number disagrees.
"""

import argparse
import importlib.util
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
from PIL import Image

from common import PICTURES, ROOT, SMOLVLM, read_rows
from measure import PEER, Measured, run
from native_reference import QUESTION
from random_qwen import PUBLISHED, write_published

# The largest difference in a log-probability, and in a loss or a gradient's norm as a share of it.
TOLERANCES = {"f32": (2e-3, 2e-3), "auto": (0.1, 0.03)}


def build() -> Path:
    command = ["cargo", "build", "--release", "--features", "vulkan", "--message-format=json-render-diagnostics"]
    lines = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    return Path(next(filter(None, (json.loads(line).get("executable") for line in lines))))


def outcome(binary: Path, backbone: str, folder: Path, device: str, dtype: str) -> tuple[Any, list[float]]:
    """An answer, and the loss and the gradient's norm of one update of each stage."""
    flags = ["--backbone", backbone, "--device", device, "--dtype", dtype, "--json"]
    ask = ["infer", "--native", "--question", QUESTION, "--max-new-tokens", 8, "--view", PICTURES[2]]
    answered, out = run([binary, *ask, *flags]), folder / f"{device}-{dtype}".replace(":", "")
    print(answered.messages, end="")
    brief = ["--max-steps", 1, "--set", "train.dev_examples=0", "--set", "train.answer_groups=1"]
    # Adam's first step, and contrasting worlds that all but coincide, would both magnify rounding.
    brief += [
        *(f"--set=train.stage{stage}.learning_rate=1e-7" for stage in (1, 2)),
        "--set=train.contrast_worlds=false",
    ]
    run([binary, "train", "--stage", "all", "--config", "tiny", "--out", out, *brief, *flags])
    rows = read_rows(out / "metrics.jsonl")
    return answered.output, [row[key] for row in rows for key in ("loss", "gradient_norm")]


def agrees(binary: Path, backbone: str, folder: Path, device: str) -> bool:
    expected, expected_figures = outcome(binary, backbone, folder, "cpu", "f32")
    verdicts = []
    for dtype, (for_logprobs, for_training) in TOLERANCES.items():
        answer, figures = outcome(binary, backbone, folder, device, dtype)
        # A near tie may go either way, after which the two continue different texts.
        same = [ours == theirs for ours, theirs in zip(answer["token_ids"], expected["token_ids"], strict=False)]
        shared = [*same, False].index(False)
        pairs = list(zip(answer["logprobs"], expected["logprobs"], strict=False))[: shared + 1]
        gap = max(abs(ours - theirs) for ours, theirs in pairs)
        share = max(abs(ours / theirs - 1) for ours, theirs in zip(figures, expected_figures, strict=True))
        verdicts.append(gap <= for_logprobs and share <= for_training)
        print(
            f"--dtype {dtype} {'agrees' if verdicts[-1] else 'DISAGREES'} with the CPU's f32: {shared} of {len(same)}"
            f" tokens the same, log-probabilities within {gap:.2g}, losses and gradient norms within {share:.2g}"
        )
    return all(verdicts)


def compare_speed(binary: Path, backbone: str, folder: Path, device: str) -> None:
    views = [folder / picture.name for picture in PICTURES]
    for picture, view in zip(PICTURES, views, strict=True):
        Image.open(picture).resize((640, 480)).save(view)
    shared: list[object] = ["--backbone", backbone, "--view", *views]
    ours = run([binary, "bench", *shared, "--device", device, "--json"], watch_gpu=True)
    columns: dict[str, Measured] = {f"worldflow, {ours.output['dtype']}": ours}
    if torch.cuda.is_available():
        peer = [*PEER, "phases", *shared, "--device", "cuda", "--dtype", "bfloat16"]
        columns["transformers, bf16"] = run(peer, watch_gpu=True)
        if importlib.util.find_spec("fla") is None:
            print("\nflash-linear-attention is not installed, so transformers runs any delta rule in plain PyTorch")

    print(f"\n| {ours.output['device']}, {ours.output['prompt_tokens']} prompt tokens | {' | '.join(columns)} |")
    print("|---" * (len(columns) + 1) + "|")
    rows = {"vision": "vision, a view", "prefill": "prefill", "decode": "decoding, a token", "lora_step": "LoRA step"}
    for key, name in rows.items():
        cells = [f"{statistics.median(column.output[key]) * 1000:.0f} ms" for column in columns.values()]
        print(f"| {name} | {' | '.join(cells)} |")
    cells = [f"{column.gpu_memory / 1e9:.1f} GB" if column.gpu_memory else "unknown" for column in columns.values()]
    print(f"| peak GPU memory | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--backbone", default=SMOLVLM)
    parser.add_argument("--device", default="wgpu")
    parser.add_argument("--binary", type=Path)
    parser.add_argument("--only", choices=["parity", "speed"])
    arguments = parser.parse_args()
    binary, backbone = arguments.binary.resolve() if arguments.binary else build(), arguments.backbone

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if backbone in PUBLISHED:
            write_published(backbone, folder / "backbone")
            torch.cuda.empty_cache()
            backbone = str(folder / "backbone")
        passed = arguments.only == "speed" or agrees(binary, backbone, folder, arguments.device)
        if arguments.only != "parity":
            compare_speed(binary, backbone, folder, arguments.device)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
