"""Checks that a GPU gives the CPU's numbers, and measures its speed and memory beside transformers.

    scripts/gpu-check                                  everything, on random weights and with no network
    scripts/gpu-check --only speed --backbone 0.8b     a part; a backbone may also be a hub id or a folder

`0.8b` and `9b` have the sizes of those Qwen3.5 models, and `9b` takes 19 GB in the temporary folder. It builds
worldflow unless --binary is given, and needs PyTorch, torchvision, transformers and PEFT. transformers is timed only
on a GPU that PyTorch has, and memory is read only from NVIDIA's. It exits with 1 if any number disagrees.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import torch

from common import ROOT
from gpu_parity import agrees
from gpu_speed import time_backbone, time_detector, time_training
from random_qwen import PUBLISHED, write_published

PARTS = ["parity", "detector", "speed", "training"]


def build() -> Path:
    command = ["cargo", "build", "--release", "--features", "vulkan", "--message-format=json-render-diagnostics"]
    lines = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    return Path(next(filter(None, (json.loads(line).get("executable") for line in lines))))


def located(backbone: str, folder: Path, layers: int | None = None) -> str:
    """Writes the weights if they are to be random."""
    if backbone not in PUBLISHED:
        return backbone
    write_published(backbone, folder / backbone, layers)
    torch.cuda.empty_cache()
    return str(folder / backbone)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "--backbone", nargs="+", default=list(PUBLISHED), help="parity takes the first, training the last"
    )
    parser.add_argument("--device", default="wgpu")
    parser.add_argument("--binary", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    binary, device, parts = (
        arguments.binary.resolve() if arguments.binary else build(),
        arguments.device,
        arguments.only,
    )

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Four layers have both kinds, and spare the CPU the rest.
        passed = "parity" not in parts or agrees(binary, located(arguments.backbone[0], folder, 4), folder, device)
        if "detector" in parts:
            time_detector(binary, folder, device)
    for backbone in arguments.backbone:
        trains = "training" in parts and backbone == arguments.backbone[-1]
        if "speed" in parts or trains:
            with tempfile.TemporaryDirectory() as name:
                weights = located(backbone, Path(name))
                if "speed" in parts:
                    time_backbone(binary, weights, Path(name), device)
                if trains:
                    time_training(binary, weights, Path(name), device)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
