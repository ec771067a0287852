"""Watches the memory of training over a long run, and on ten times the data. It needs Linux.

    python scripts/soak.py target/release/worldflow time --minutes 30
    python scripts/soak.py target/release/worldflow data

Both use the model of `tiny`, whose quick updates show a leak soonest, and whose small size hides no growth.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

from common import set_flags
from measure import run

# The amounts of the `cpu` preset.
USUAL = {"train_scenes": 800, "train_questions": 5760, "train_counterworlds": 32}
SMALL = {"data.scene.width": 64, "data.scene.sites": [12, 8]}
SAMPLES = 6


def flags(settings: dict[str, object]) -> list[str]:
    return ["--config=tiny", *set_flags(settings)]


def megabytes(process: int, field: str) -> float:
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def over_time(binary: Path, folder: Path, minutes: float) -> None:
    """Stage 3 makes three kinds of update, and saves twice a second."""
    command = [str(binary), "train", "--stage=all", f"--out={folder}", *flags({"train.stage3.steps": 10**8})]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        for sample in range(1, SAMPLES + 1):
            time.sleep(60 * minutes / SAMPLES)
            updates = (folder / "metrics.jsonl").read_bytes().count(b"\n")
            now, peak = (megabytes(process.pid, field) for field in ["VmRSS", "VmHWM"])
            print(
                f"{minutes * sample / SAMPLES:.0f} minutes, {updates} updates: {now:.0f} MB, peak {peak:.0f}",
                flush=True,
            )
        process.terminate()


def over_data(binary: Path, folder: Path) -> None:
    for times in [1, 10]:
        settings = flags({**SMALL, **{f"data.{key}": times * amount for key, amount in USUAL.items()}})
        data, out = folder / f"data-{times}", folder / f"run-{times}"
        generating = run([binary, "generate", "--json", "--out", data, *settings])
        training = run([binary, "train", "--json", "--stage=all", "--data", data, "--out", out, *settings])
        size = sum(file.stat().st_size for file in data.iterdir())
        peaks = f"generate {generating.memory / 1e6:.0f} MB, train {training.memory / 1e6:.0f} MB"
        print(f"{times} times the data, {size / 1e6:.0f} MB: {peaks}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("over", choices=["time", "data"])
    parser.add_argument("--minutes", type=float, default=30)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.over == "time":
            over_time(arguments.binary.resolve(), Path(folder), arguments.minutes)
        else:
            over_data(arguments.binary.resolve(), Path(folder))


if __name__ == "__main__":
    main()
