"""Runs worldflow and its peers in turn, on the same weights and inputs, and prints tables.

    python scripts/benchmark.py target/release/worldflow --photograph table.jpg [--rounds 3] [--only PART ...]

Each figure is the median of all rounds, with the least and the most. transformers runs in f32 and in bf16, and each
row takes the faster. Where bf16 products are under half as fast as f32's, only decoding and
the whole process are tried in bf16, in the first round.
transformers has no 8-bit weights in any row. `stream` has no peer, and is run once for each length.
`peers` needs the photograph, onnx, onnxruntime, timm, and what `llama_peer.py` names.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from PIL import Image

from common import PICTURES, SMOLVLM, read_rows, set_flags
from measure import PEER, run, spread
from native_reference import QUESTION
from peer_benchmark import compare
from random_qwen import write_published

PHASES = {
    "vision": "vision, s a view",
    "prefill": "prefill, s",
    "decode": "decoding, s a token",
    "lora_step": "LoRA step, s",
}

# Answer updates of 16 questions on square views. The first pass over the data fills the cache, and the second is timed.
STAGE3 = {
    "data.scene.width": 256,
    "data.scene.height": 256,
    "data.train_scenes": 4,
    "data.train_questions": 8,
    "data.train_counterworlds": 0,
    "surface.enabled": "false",
    "train.stage1.steps": 0,
    "train.stage2.steps": 0,
    "train.cycle": "{answers=1,scenes=0,worlds=0}",
    "model.view_pixels": 256 * 256,
}

# A row's name, who ran ("ours", or the peer's dtype), and the figures.
Samples = Iterator[tuple[str, str, list[float]]]


def peer_dtypes() -> list[str]:
    def seconds(dtype: torch.dtype) -> float:
        matrix, times = torch.randn(768, 768).to(dtype), []
        for _ in range(4):
            start = time.perf_counter()
            torch.nn.functional.linear(matrix, matrix)
            times.append(time.perf_counter() - start)
        return min(times)

    return ["float32", "bfloat16"] if seconds(torch.bfloat16) < 2 * seconds(torch.float32) else ["float32"]


def process(binary: Path, dtypes: list[str]) -> Samples:
    shared: list[object] = ["--backbone", SMOLVLM, "--view", *PICTURES]
    commands = {"ours": [binary, "infer", "--native", *shared, "--question", QUESTION, "--max-new-tokens=16", "--json"]}
    commands |= {dtype: [*PEER, "answer", *shared, "--dtype", dtype] for dtype in dtypes}
    for who, command in commands.items():
        measured = run(command)
        assert len(measured.output["token_ids"]) == 16
        yield "whole process, s", who, [measured.seconds]
        yield "its peak memory, GB", who, [measured.memory / 1e9]


def phases(binary: Path, dtypes: list[str], is_first: bool, backbone: object, views: Sequence[Path]) -> Samples:
    shared = ["--backbone", backbone, "--view", *views, "--runs", 1]
    name = "" if backbone == SMOLVLM else "Qwen3.5-0.8B's shape: "
    results = {"ours": run([binary, "bench", *shared, "--json"]).output}
    for dtype in dtypes:
        results[dtype] = run([*PEER, "phases", *shared, "--dtype", dtype]).output
    if is_first and "bfloat16" not in dtypes:
        results["bfloat16"] = run([*PEER, "phases", *shared, "--dtype=bfloat16", "--only=decode", "--runs=3"]).output
    for who, result in results.items():
        assert result["prompt_tokens"] == results["ours"]["prompt_tokens"]
        yield from ((f"{name}{PHASES[key]}", who, result[key]) for key in PHASES if key in result)
    if backbone == SMOLVLM:
        results["ours"] = run([binary, "bench", *shared, "--json", "--dtype", "i8"]).output
        yield from (("decoding, ours in 8 bits, s a token", who, each["decode"]) for who, each in results.items())


def stage3(binary: Path, dtypes: list[str], folder: Path) -> Samples:
    flags = ["--config=quick", "--json", *set_flags(STAGE3)]
    data, questions = folder / "data", folder / "questions"
    if not questions.exists():
        run([binary, "generate", "--splits", "train", "--out", data, *flags])
        run([binary, "export", "questions", "--data", data, "--split", "train", "--out", questions, "--json"])
    rows = read_rows(questions / "questions.jsonl")
    groups = len({row["id"].rsplit("-", 1)[0] for row in rows})
    # An odd number of groups ends a pass within an update, so two passes are timed.
    passes = 1 + groups % 2
    steps, out = passes * groups // 2, Path(tempfile.mkdtemp(dir=folder))
    train = [binary, "train", "--stage=all", "--data", data, "--out", out, f"--set=train.stage3.steps={2 * steps}"]
    command = [str(word) for word in [*train, *flags, "--set=train.save_seconds=1e6"]]

    log = out / "metrics.jsonl"
    ends: list[float] = []
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as training:
        while training.poll() is None:
            time.sleep(0.02)
            ends += [time.perf_counter()] * ((log.read_text().count("\n") if log.exists() else 0) - len(ends))
    ours = [(ends[2 * steps - 1] - ends[steps - 1]) / (passes * len(rows))]
    for dtype in dtypes:
        theirs = run([*PEER, "stage3", "--backbone", SMOLVLM, "--questions", questions, "--dtype", dtype]).output
        for key, name in {"usual": "as usual", "cached": "with cached features"}.items():
            yield f"stage 3, s a question, PEFT {name}", "ours", ours
            yield f"stage 3, s a question, PEFT {name}", dtype, theirs[key]


def qwen(binary: Path, dtypes: list[str], is_first: bool, folder: Path) -> Samples:
    backbone, view = folder / "qwen", folder / "view.png"
    if not backbone.exists():
        write_published("0.8b", backbone)
        Image.open(PICTURES[0]).resize((448, 320)).save(view)
    return phases(binary, dtypes, is_first, backbone, [view])


def stream(binary: Path) -> None:
    """Times are of the last 15 frames, when the table holds all that it keeps."""
    columns = ["perception", "geometry", "question"]
    print(f"\n| frames of 640 by 480 | {', s | '.join(columns)}, s | peak memory, GB |\n|---|---|---|---|---|")
    for frames in (5, 50, 500):
        measured = run([binary, "bench", "--frames", frames, "--json"])
        seconds = " | ".join(spread(measured.output[column][-15:]) for column in columns)
        print(f"| {frames} | {seconds} | {measured.memory / 1e9:.2f} |", flush=True)


def main() -> None:
    parts = ["process", "smolvlm", "stage3", "qwen", "peers", "stream"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--photograph", type=Path, help="of a real table")
    parser.add_argument("--models", type=Path, metavar="DIR", help="keeps the peers' models for the same photograph")
    arguments = parser.parse_args()
    if "peers" in arguments.only and not arguments.photograph:
        parser.error("give a --photograph, or leave `peers` out of --only")
    binary, dtypes = arguments.binary.resolve(), peer_dtypes()

    print("| | worldflow | transformers | its dtype | theirs over ours |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for part in (part for part in arguments.only if part not in ("peers", "stream")):
            table: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
            for number in range(arguments.rounds):
                if part == "process":
                    samples = process(binary, dtypes if number else ["float32", "bfloat16"])
                elif part == "smolvlm":
                    samples = phases(binary, dtypes, number == 0, SMOLVLM, PICTURES)
                elif part == "stage3":
                    samples = stage3(binary, dtypes, Path(folder))
                else:
                    samples = qwen(binary, dtypes, number == 0, Path(folder))
                for name, who, values in samples:
                    table[name][who] += values
            for name, row in table.items():
                ours = row.pop("ours")
                dtype, theirs = min(row.items(), key=lambda pair: statistics.median(pair[1]))
                ratio = statistics.median(theirs) / statistics.median(ours)
                print(f"| {name} | {spread(ours)} | {spread(theirs)} | {dtype} | {ratio:.2f} |", flush=True)
        if "peers" in arguments.only:
            compare(binary, arguments.photograph, arguments.rounds, arguments.models or Path(folder))
    if "stream" in arguments.only:
        stream(binary)


if __name__ == "__main__":
    main()
