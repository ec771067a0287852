"""Compares the memory that `train` estimates with the peak of a stage 3 step, on Qwen3.5-9B's widths.

    python scripts/memory_check.py target/release/worldflow --layers 1 2 4 [--device wgpu]

The weights are random and cut to each number of language layers. All else is the `paper` preset, with one worker on
one group of questions about five views. On a GPU, the peak is read from nvidia-smi.
"""

import argparse
import re
import tempfile
from pathlib import Path

import torch

from common import set_flags
from measure import run
from random_qwen import write_published

# With this seed, the step's group has five views and the reference picture.
SETTINGS = {
    "seed": 6,
    "data.train_scenes": 1,
    "data.train_views": 5,
    "data.train_questions": 4,
    "data.train_counterworlds": 0,
    "train.stage1.steps": 0,
    "train.stage2.steps": 0,
    "train.stage3.steps": 1,
    "train.answer_groups": 1,
    "train.workers": 1,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--layers", type=int, nargs="+", required=True)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="further settings")
    arguments = parser.parse_args()
    changes = [*set_flags(SETTINGS), *(f"--set={each}" for each in arguments.set)]
    binary, flags = arguments.binary.resolve(), ["--config=paper", "--json", *changes]

    with tempfile.TemporaryDirectory() as data:
        run([binary, "generate", "--splits", "train", "--out", data, *flags])
        for layers in arguments.layers:
            with tempfile.TemporaryDirectory() as folder:
                write_published("9b", Path(folder, "backbone"), layers)
                torch.cuda.empty_cache()
                places = ["--backbone", f"{folder}/backbone", "--data", data, "--out", f"{folder}/run"]
                train = [binary, "train", "--stage", "all", "--device", arguments.device, *places, *flags]
                measured = run(train, watch_gpu=arguments.device != "cpu")
            estimate = float(re.findall(r"training needs about ([\d.]+) GB", measured.messages)[0])
            peak = (measured.gpu_memory or measured.memory) / 1e9
            error = estimate / peak - 1
            print(
                f"{layers} layers: estimated {estimate} GB, peak {peak:.2f} GB, {error:+.0%}; {measured.seconds:.0f} s"
            )


if __name__ == "__main__":
    main()
