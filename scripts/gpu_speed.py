"""The parts of `gpu-check` that measure time and memory."""

import importlib.util
import re
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
import transformers
from PIL import Image

from common import PICTURES, read_rows, set_flags
from measure import PEER, Measured, run, spread
from random_qwen import write_json

RUNS = ["--runs", 5]
ON_GPU = ["--device", "cuda", "--dtype", "bfloat16"]

# Stage 3 of `paper` in small batches, on so little data that its second round meets only views that the first has seen.
BATCH = 4
TRAINING = {
    "seed": 6,
    "data.train_scenes": 1,
    "data.train_views": 5,
    "data.train_questions": 4,
    "data.train_counterworlds": 1,
    "train.stage1.steps": 0,
    "train.stage2.steps": 0,
    "train.stage3.steps": 6,
    "train.stage3.batch": BATCH,
    "train.answer_groups": BATCH,
    "train.cycle.answers": 1,
}


def views(folder: Path) -> list[Path]:
    for picture in PICTURES:
        Image.open(picture).resize((640, 480)).save(folder / picture.name)
    return [folder / picture.name for picture in PICTURES]


def gigabytes(measured: Measured) -> str:
    return f"{measured.gpu_memory / 1e9:.1f}" if measured.gpu_memory else "unknown"


def compare(title: str, rows: dict[str, str], ours: Measured, peer: list[object]) -> None:
    columns = [ours, *([run([*PEER, *peer, *RUNS, *ON_GPU], watch_gpu=True)] if torch.cuda.is_available() else [])]
    lines = [[f"{title}; ms", "worldflow", f"transformers {transformers.__version__}, bf16", "Ratio"], ["---"] * 4]
    for key, name in rows.items():
        times = [[1000 * seconds for seconds in column.output[key]] for column in columns]
        ratio = statistics.median(times[-1]) / statistics.median(times[0])
        lines.append([name, *map(spread, times), f"{ratio:.2f}"])
    lines.append(["peak GPU memory, GB", *map(gigabytes, columns), ""])
    print("", *(f"| {' | '.join(line[: 4 if len(columns) > 1 else 2])} |" for line in lines), sep="\n")


def time_backbone(binary: Path, backbone: str, folder: Path, device: str) -> None:
    shared: list[object] = ["--backbone", backbone, "--view", *views(folder)]
    ours = run([binary, "bench", *shared, *RUNS, "--device", device, "--json"], watch_gpu=True)
    title = f"{Path(backbone).name}, {ours.output['prompt_tokens']} tokens, {ours.output['device']}"
    rows = {"vision": "vision, a view", "prefill": "prefill", "decode": "decoding, a token", "lora_step": "LoRA step"}
    compare(title, rows, ours, ["phases", *shared])
    if torch.cuda.is_available() and importlib.util.find_spec("fla") is None:
        print("\nflash-linear-attention is not installed, so transformers runs any delta rule in plain PyTorch")


def write_detector(folder: Path) -> None:
    """Random weights of the sizes of OWL-ViT B/32, which are transformers' defaults. It is given no text."""
    torch.manual_seed(0)
    config = transformers.OwlViTConfig()
    transformers.OwlViTForObjectDetection(config).save_pretrained(folder)
    config.to_json_file(folder / "config.json", use_diff=False)
    transformers.OwlViTImageProcessor().save_pretrained(folder)
    write_json(folder / "vocab.json", {})
    (folder / "merges.txt").touch()


def time_detector(binary: Path, folder: Path, device: str) -> None:
    write_detector(folder / "detector")
    shared: list[object] = ["--detector", folder / "detector", "--view", *views(folder)]
    ours = run([binary, "bench", *shared, *RUNS, "--device", device, "--json"], watch_gpu=True)
    compare("OWL-ViT B/32", {"detector": "a view"}, ours, ["detector", *shared])


def train(command: list[object], log: Path) -> tuple[Measured, list[float]]:
    """Also gives the time at which each update was logged."""
    ends: list[float] = []
    with ThreadPoolExecutor() as pool:
        training = pool.submit(run, command, watch_gpu=True)
        while True:
            is_over = training.done()
            ends += [time.perf_counter()] * ((log.read_text().count("\n") if log.exists() else 0) - len(ends))
            if is_over:
                return training.result(), ends
            time.sleep(0.01)


def time_training(binary: Path, backbone: str, folder: Path, device: str) -> None:
    flags = ["--config=paper", "--json", *set_flags(TRAINING)]
    run([binary, "generate", "--splits", "train", "--out", folder / "data", *flags])
    print(
        f"\n| `paper` on {Path(backbone).name} | Seconds for an example | Estimate, GB | Peak, GB |\n|---|---|---|---|"
    )
    for unfrozen in (0, 4):
        out = folder / f"run-{unfrozen}"
        places = ["--backbone", backbone, "--data", folder / "data", "--out", out, "--device", device]
        command = [binary, "train", "--stage", "all", *places, *flags, f"--set=train.unfrozen_vision_layers={unfrozen}"]
        measured, ends = train(command, out / "metrics.jsonl")
        kinds = [row["update"] for row in read_rows(out / "metrics.jsonl")]
        times = [f"{kinds[step]} {(ends[step] - ends[step - 1]) / BATCH:.2f}" for step in (3, 4, 5)]
        estimate = re.findall(r"training needs about ([\d.]+) GB", measured.messages)[0]
        print(f"| {unfrozen} unfrozen vision layers | {', '.join(times)} | {estimate} | {gigabytes(measured)} |")
