"""Checks that TensorBoard reads from a run just what its logs hold.

python scripts/tensorboard_check.py RUN
python scripts/tensorboard_check.py --reference tests/reference/scalars.tfevents
"""

import argparse
import math
from pathlib import Path

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from common import read_rows


def write_reference(path: Path) -> None:
    """The file that the tests set our own writer against."""
    values = [Summary.Value(tag="loss", simple_value=1.5), Summary.Value(tag="answer", simple_value=-0.25)]
    events = [
        Event(wall_time=1, file_version="brain.Event:2"),
        Event(wall_time=2, step=300, summary=Summary(value=values)),
    ]
    with path.open("wb") as file:
        for event in events:
            RecordWriter(file).write(event.SerializeToString())


def check(run: Path, log: str, suffix: str) -> None:
    rows = read_rows(run / log)
    for stage in sorted({row["stage"] for row in rows}):
        folder = run / "tensorboard" / ((f"stage-{stage}" if stage else "perception") + suffix)
        events = EventAccumulator(str(folder), size_guidance={"scalars": 0}).Reload()
        own = [row for row in rows if row["stage"] == stage]
        tags = {tag for row in own for tag in row} - {"stage", "step", "update"}
        for tag in tags:
            read, logged = events.Scalars(tag), [row for row in own if tag in row]
            assert [one.step for one in read] == [row["step"] for row in logged], (folder, tag)
            assert all(math.isclose(one.value, row[tag], rel_tol=1e-6) for one, row in zip(read, logged, strict=True))
        print(f"{folder}: {len(own)} steps of {len(tags)} scalars agree")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("path", type=Path)
    parser.add_argument("--reference", action="store_true", help="write the tests' reference file")
    arguments = parser.parse_args()
    if arguments.reference:
        write_reference(arguments.path)
    else:
        for log in sorted(arguments.path.glob("*.jsonl")):
            check(arguments.path, log.name, "-dev" if log.stem.endswith("dev") else "")


if __name__ == "__main__":
    main()
