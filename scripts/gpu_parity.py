"""The part of `gpu-check` that holds a GPU to the CPU's numbers."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from common import PICTURES, read_rows, set_flags
from measure import run
from native_reference import QUESTION

# The largest difference in a log-probability, and in a loss or a gradient's norm as a share of it.
TOLERANCES = {"f32": (2e-3, 2e-3), "auto": (0.1, 0.03)}
PHASES = ["surface", "queries", "train.stage1", "train.stage2", "train.stage3"]
SETTINGS = {
    **{f"{phase}.steps": 1 for phase in PHASES},
    "train.dev_examples": 0,
    "train.answer_groups": 1,
    # Adam's first step, and contrasting worlds that all but coincide, would both magnify rounding.
    **{f"{phase}.learning_rate": 1e-7 for phase in PHASES},
    "train.contrast_worlds": "false",
}


def outcome(binary: Path, backbone: str, folder: Path, device: str, dtype: str) -> tuple[Any, list[float]]:
    """An answer, and the loss and the gradient's norm of one update of each kind."""
    flags = ["--backbone", backbone, "--device", device, "--dtype", dtype, "--json"]
    ask = ["infer", "--native", "--question", QUESTION, "--max-new-tokens", 8, "--view", PICTURES[2]]
    answered, out = run([binary, *ask, *flags]), folder / f"{device}-{dtype}".replace(":", "")
    print(answered.messages, end="")
    run([binary, "train", "--stage", "all", "--config", "tiny", "--out", out, *set_flags(SETTINGS), *flags])
    rows = read_rows(out / "perception-metrics.jsonl") + read_rows(out / "metrics.jsonl")
    return answered.output, [row[key] for row in rows for key in ("loss", "gradient_norm")]


def agrees(binary: Path, backbone: str, folder: Path, device: str) -> bool:
    computes = [("cpu", "f32"), *((device, dtype) for dtype in TOLERANCES)]
    with ThreadPoolExecutor() as pool:
        (expected, expected_figures), *outcomes = pool.map(
            lambda own: outcome(binary, backbone, folder, *own), computes
        )
    verdicts = []
    for (dtype, (for_logprobs, for_training)), (answer, figures) in zip(TOLERANCES.items(), outcomes, strict=True):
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
