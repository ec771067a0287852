"""Measures how time and memory grow with ten times the questions, and with ten times the training steps.

    python scripts/scaling.py target/release/worldflow [--backbone B]

The views are small, and an update has one example, so that two cores finish in minutes.
"""

import argparse
import tempfile
from pathlib import Path

from common import SMOLVLM, set_flags
from measure import Measured, run

SETTINGS = {
    "data.scene.width": 128,
    "data.scene.height": 128,
    "data.train_scenes": 12,
    "data.train_questions": 100,
    "data.train_counterworlds": 2,
    "data.questions_per_group": 2,
    "model.feature_layer": 0,
    "model.subset_tokens": 1,
    "surface.enabled": "false",
    "train.stage1.steps": 0,
    "train.stage2.steps": 0,
    "train.stage3.batch": 1,
    "train.answer_groups": 1,
    "train.workers": 1,
}


def report(name: str, count: int, measured: Measured) -> None:
    each = measured.seconds / count
    print(f"| {count} {name} | {measured.seconds:.1f} s | {each:.3f} s | {measured.memory / 1e9:.2f} GB |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--backbone", default=SMOLVLM)
    arguments = parser.parse_args()
    binary = arguments.binary.resolve()
    flags = ["--config=quick", "--json", *set_flags(SETTINGS)]

    print("| | time | for each | peak memory |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run([binary, "generate", "--splits", "train", "--out", folder / "data", *flags])
        for steps in (50, 500):
            places = ["--data", folder / "data", "--out", folder / str(steps), "--backbone", arguments.backbone]
            train = [binary, "train", "--stage=all", *places, *flags, f"--set=train.stage3.steps={steps}"]
            report("stage 3 steps", steps, run(train))

        run(
            [binary, "export", "questions", "--data", folder / "data", "--split=train", "--out", folder / "q", "--json"]
        )
        rows = (folder / "q/questions.jsonl").read_text().splitlines(keepends=True)
        for count in (100, 1000):
            (folder / "q/some.jsonl").write_text("".join(rows[:count]))
            infer = [binary, "infer", "--checkpoint", folder / "500", "--batch", folder / "q/some.jsonl"]
            report("questions", count, run([*infer, "--max-new-tokens=4"]))


if __name__ == "__main__":
    main()
