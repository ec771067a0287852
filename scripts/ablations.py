"""Trains and scores the ablations of configs/ablations/, and prints their tables. Run it again to resume.

    python scripts/ablations.py target/release/worldflow --out ablations qa-only full

All train on the same data and the same stage 3 questions. Those that have a stage 1 start from the modules of one run
that has ended it, and the others from its perception alone. With no name it prints the tables of those that are scored.
"""

import argparse
import json
import subprocess
from pathlib import Path
from typing import Any

from common import ROOT

CONFIGS = ROOT / "configs/ablations"

# The updates in a cycle of stage 3, where it is not the usual eight. Six of them are always of answers.
CYCLES = {"qa-only": 6, "qa-only-stage-3": 6, "plus-entity": 7, "plus-coverage": 7, "plus-lattice": 7}
UNGROUNDED = {"qa-only", "no-stage-1", "no-warmups"}


def read(path: Path) -> Any:
    return json.loads(path.read_text())


def run(arguments: argparse.Namespace, *words: object) -> bytes:
    return subprocess.run([arguments.binary, *map(str, words)], stdout=subprocess.PIPE, check=True).stdout


def train(arguments: argparse.Namespace, folder: Path, *words: object) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "features").is_symlink():
        (folder / "features").symlink_to("../features")
    run(arguments, "train", "--data", arguments.out / "data", "--out", folder, *words)


def finish(name: str, arguments: argparse.Namespace) -> None:
    folder, split = arguments.out / name, arguments.split
    if not (folder / "stage-3.json").exists():
        start = ["--init", arguments.grounded, "--keep", "perception" if name in UNGROUNDED else "modules"]
        steps = f"train.stage3.steps={arguments.cycles * CYCLES.get(name, 8)}"
        train(arguments, folder, "--stage", "all", "--config", CONFIGS / f"{name}.toml", *start, "--set", steps)
    if not (folder / f"{split}.json").exists():
        model = ["--checkpoint", folder, "--answerer", "generator", "--cache", arguments.out / "features"]
        questions = ["--data", arguments.out / "benchmark", "--split", split, "--limit", arguments.limit]
        scores = run(arguments, "eval", *model, *questions, "--out", folder / f"{split}-replies.jsonl", "--json")
        (folder / "scores.draft").write_bytes(scores)
        (folder / "scores.draft").replace(folder / f"{split}.json")


def print_tables(files: list[Path]) -> None:
    runs, scores = [file.parent for file in files], [read(file) for file in files]

    def table(title: str, rows: dict[str, list[str]]) -> None:
        print(f"| {title} | {' | '.join(f'`{run.name}`' for run in runs)} |\n|{'---|' * (len(runs) + 1)}")
        print("".join(f"| {label} | {' | '.join(cells)} |\n" for label, cells in rows.items()))

    def cell(rate: float, interval: list[float] | None, digits: int) -> str:
        span = f" ({100 * interval[0]:.0f} to {100 * interval[1]:.0f})" if interval else ""
        return f"{100 * rate:.{digits}f}{span}"

    for rooms in ("unseen", "seen"):
        key = f"tasks_{rooms}"
        rows = {
            f"`{task}`": [cell(s[key][task], s["intervals"][key][task], 0) for s in scores] for task in scores[0][key]
        }
        table(f"{rooms.title()} rooms", rows | {"**all**": [cell(s[rooms], s["intervals"][rooms], 1) for s in scores]})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help="a file of configs/ablations/, less its ending")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--cycles", type=int, default=200, help="the length of stage 3, in sixes of answer updates")
    parser.add_argument(
        "--grounded", type=Path, metavar="RUN", help="a run that has ended stage 1, and gone no further"
    )
    parser.add_argument("--limit", type=int, default=1000, help="the questions that each is scored on")
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="choose on dev, and report on test")
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.names if not (CONFIGS / f"{name}.toml").exists()]:
        parser.error(f"{CONFIGS} has no {unknown[0]}.toml")
    if arguments.names:
        (arguments.out / "features").mkdir(parents=True, exist_ok=True)
        run(arguments, "generate", "--config", "small", "--splits", "train", "--out", arguments.out / "data")
        run(arguments, "generate", "--config", "cpu", "--splits", arguments.split, "--out", arguments.out / "benchmark")
    if arguments.names and not arguments.grounded:
        arguments.grounded = arguments.out / "grounded"
        start = ["--init", "builtin", "--keep", "perception", "--set", "surface.steps=0"]
        train(arguments, arguments.grounded, "--stage", 1, "--config", "small", *start)
    for name in arguments.names:
        finish(name, arguments)
    if files := sorted(arguments.out.glob(f"*/{arguments.split}.json")):
        print_tables(files)


if __name__ == "__main__":
    main()
