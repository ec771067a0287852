"""Trains and scores the ablations of configs/ablations/, and prints their tables. Run it again to resume.

    python scripts/ablations.py target/release/worldflow --out ablations --borrow models qa-only full ours

All train on the same data and the same stage 3 questions, and a stage that another has trained alike is copied.
Several may run at once, on different names. With no name it prints the tables of those that have been scored.
"""

import argparse
import json
import os
import shutil
import struct
import subprocess
import sys
import time
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import ROOT, read_rows, set_flags

CONFIGS = ROOT / "configs/ablations"


def read(path: Path) -> Any:
    return json.loads(path.read_text())


def replace(path: Path, content: bytes) -> None:
    draft = path.with_suffix(".draft")
    draft.write_bytes(content)
    draft.replace(path)


def tensors(file: bytes | bytearray) -> dict[str, tuple[str, slice]]:
    """The `struct` code and the bytes of each tensor of a safetensors file."""
    start = 8 + int.from_bytes(file[:8], "little")
    return {
        name: ({"F32": "f", "F16": "e"}[entry["dtype"]], slice(*(start + end for end in entry["data_offsets"])))
        for name, entry in json.loads(file[8:start]).items()
        if name != "__metadata__"
    }


@dataclass
class Ablation:
    name: str
    arguments: argparse.Namespace

    @property
    def run(self) -> Path:
        return Path(self.arguments.out, self.name)

    @property
    def borrowed(self) -> list[str]:
        """The parts that learn apart from all else, and that this ablation leaves as they are in `ours`."""
        own = tomllib.loads((CONFIGS / f"{self.name}.toml").read_text())
        return [part for part in ("surface", "queries") if self.arguments.borrow and part not in own]

    def command(self, stage: int, run: Path) -> list[str]:
        settings = {f"{part}.steps": 0 for part in self.borrowed}
        if stage > 1 or "surface" in self.borrowed:
            settings["train.dev_examples"] = 0
        if stage == 3:
            cycle = read(run / "run.json")["config"]["train"]["cycle"]
            settings["train.stage3.steps"] = self.arguments.answer_cycles * sum(cycle.values())
        words = ["--stage", stage, "--config", CONFIGS / f"{self.name}.toml", "--data", self.arguments.data]
        return [str(word) for word in [self.arguments.binary, "train", *words, "--out", run, *set_flags(settings)]]

    def begin(self) -> None:
        """Starts from the most stages of another run that `train` accepts as this one's own."""
        draft = self.run.with_name(f".{self.name}")
        finished = [(stage, path.parent) for stage in (2, 1) for path in self.run.parent.glob(f"*/stage-{stage}.json")]
        for stages, donor in [*finished, (0, draft)]:
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            (draft / "features").symlink_to("../features")
            if not stages:
                break
            if donor.name.startswith("."):
                continue
            for pattern in ("run.json", "calibration.json", "perception.*", f"stage-[1-{stages}].*"):
                for file in donor.glob(pattern):
                    shutil.copy(file, draft)
            resumed = subprocess.run(self.command(stages, draft), capture_output=True)
            if resumed.returncode == 0 and b"keeps its stored settings" not in resumed.stderr:
                print(f"{self.name} is the same as {donor.name} up to stage {stages}", file=sys.stderr)
                break
        draft.rename(self.run)

    def borrow(self) -> None:
        export = Path(self.arguments.borrow)
        for part, source_file, own_file in (
            ("surface", "perception", "perception"),
            ("queries", "worldflow", "stage-1"),
        ):
            path = self.run / f"{own_file}.safetensors"
            if part not in self.borrowed or not path.exists():
                continue
            theirs, ours = (export / f"{source_file}.safetensors").read_bytes(), bytearray(path.read_bytes())
            sources = tensors(theirs)
            for name, (_, span) in tensors(ours).items():
                if name.split(".")[0] == part:
                    code, source = sources[name]
                    count = (span.stop - span.start) // 4
                    ours[span] = struct.pack(f"<{count}f", *struct.unpack(f"<{count}{code}", theirs[source]))
            replace(path, bytes(ours))
            if part == "surface":
                calibration = read(export / "calibration.json") | {"step": read(self.run / "perception.json")["steps"]}
                replace(self.run / "calibration.json", json.dumps(calibration).encode())

    def train(self, stage: int) -> None:
        command, start = self.command(stage, self.run), time.monotonic()
        _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
        times = {"stage": stage, "wall": time.monotonic() - start, "cores": usage.ru_utime + usage.ru_stime}
        with (self.run / "times.jsonl").open("a") as log:
            print(json.dumps(times), file=log)
        if status:
            sys.exit(f"{self.name} stopped in stage {stage}")

    def finish(self) -> None:
        if not self.run.exists():
            self.begin()
        for stage in (1, 2, 3):
            if stage == 2 and self.borrowed and not (self.run / "stage-2.safetensors").exists():
                self.borrow()
            if not (self.run / f"stage-{stage}.json").exists():
                self.train(stage)
        split = self.arguments.split
        if not (self.run / f"{split}.json").exists():
            command = [self.arguments.binary, "eval", "--data", self.arguments.data, "--split", split, "--json"]
            command += ["--checkpoint", self.run, "--answerer", "generator", "--limit", "1000"]
            command += ["--out", self.run / f"{split}-replies.jsonl"]
            replace(self.run / f"{split}.json", subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def print_tables(files: list[Path]) -> None:
    runs, scores = [file.parent for file in files], [read(file) for file in files]

    def table(title: str, rows: dict[str, list[str]]) -> None:
        print(f"| {title} | {' | '.join(f'`{run.name}`' for run in runs)} |\n|{'---|' * (len(runs) + 1)}")
        print("".join(f"| {label} | {' | '.join(cells)} |\n" for label, cells in rows.items()))

    def cell(rate: float, interval: list[float], digits: int) -> str:
        return f"{100 * rate:.{digits}f} ({100 * interval[0]:.0f} to {100 * interval[1]:.0f})"

    def minutes(run: Path, clock: str) -> str:
        return f"{sum(row[clock] for row in read_rows(run / 'times.jsonl') if row['stage'] == 3) / 60:.0f}"

    for rooms in ("unseen", "seen"):
        key = f"tasks_{rooms}"
        rows = {
            f"`{task}`": [cell(s[key][task], s["intervals"][key][task], 0) for s in scores] for task in scores[0][key]
        }
        table(f"{rooms.title()} rooms", rows | {"**all**": [cell(s[rooms], s["intervals"][rooms], 1) for s in scores]})
    clocks = {"Minutes": "wall", "Minutes of processor time": "cores"}
    table("Stage 3", {label: [minutes(run, clock) for run in runs] for label, clock in clocks.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help="a file of configs/ablations/, less its ending")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument(
        "--answer-cycles", type=int, default=64, help="the length of stage 3, in sixes of answer updates"
    )
    parser.add_argument("--borrow", metavar="DIR", help="an export of `ours`, to take perception and reader from")
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="choose on dev, and report on test")
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.names if not (CONFIGS / f"{name}.toml").exists()]:
        parser.error(f"{CONFIGS} has no {unknown[0]}.toml")
    arguments.data = arguments.out / "data"
    if arguments.names:
        (arguments.out / "features").mkdir(parents=True, exist_ok=True)
        generate = ["generate", "--config", CONFIGS / "ours.toml", "--out", arguments.data]
        subprocess.run([arguments.binary, *map(str, generate)], stdout=sys.stderr, check=True)
    for name in arguments.names:
        Ablation(name, arguments).finish()
    if files := sorted(arguments.out.glob(f"*/{arguments.split}.json")):
        print_tables(files)


if __name__ == "__main__":
    main()
