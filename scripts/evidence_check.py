"""Measures predicted counts against gold ones through the command, and the time of a further question.

    python scripts/evidence_check.py target/release/worldflow --data data [--split dev] [--checkpoint RUN] [--risk 0.05]

It takes every set of the first five views of each scene in the split's own rooms. Each size of set counts alike.
In data from `generate --assets`, the categories that a scene has in one of those meshes get a row of their own, and
so do the others. A category that the model does not know is left out.

--geometry gives the model cameras and depth. --noise does so with 1 cm of noise in the depth, a tenth of it missing,
and poses 2 cm and 1 degree out, and needs numpy and pillow. --views 5 scores only the full set of five.
"""

import argparse
import json
import statistics
import subprocess
import tarfile
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from common import read_rows
from measure import run

Rates = dict[str, dict[int, list[bool]]]


def samples(data: Path, kind: str) -> Iterator[dict[str, Any]]:
    for path in sorted(data.glob(f"{kind}-*.tar")):
        with tarfile.open(path) as shard:
            files = (shard.extractfile(member) for member in shard if member.name.endswith(".json"))
            yield from (json.load(file) for file in files if file)


def in_meshes(data: Path, split: str) -> dict[str, set[str]]:
    """For each scene. Where a category has a built-in shape too, its odd variants are the meshes."""
    assets = [asset for asset in samples(data, "assets") if asset["counted"]]
    imported, built = ({asset["name"] for asset in assets if bool(asset["file"]) == own} for own in (True, False))
    names = [category["singular"] for category in json.loads((data / "manifest.json").read_text())["categories"]]
    found = {}
    for sample in samples(data, f"{split}-scenes"):
        objects = [(names[thing["category"]], thing["variant"]) for thing in sample["scene"]["objects"]]
        found[sample["id"]] = {name for name, variant in objects if variant % 2 or name not in built} & imported
    return found


def mark(
    scene: dict[str, Any], answer: dict[str, Any], meshes: set[str] | None, views: int | None, rates: Rates
) -> None:
    for ours, gold in zip(answer["lattice"], scene["lattice"], strict=True):
        assert ours["views"] == gold["views"]
        size, counts = len(gold["views"]), ours["counts"]
        if views not in (None, size):
            continue
        truth = {name: count for name, count in scene["truth"].items() if name in counts}
        rates["sets that confirm an absent category"][size].append(
            any(counts[name]["lower"] and not truth[name] for name in truth)
        )
        for name in (name for name in truth if truth[name] or counts[name]["lower"]):
            lower, upper, known = counts[name]["lower"], counts[name]["upper"], gold["counts"][name]
            is_outside = truth[name] < lower or (upper is not None and truth[name] > upper)
            rates["true count outside"][size].append(is_outside)
            if not truth[name]:
                continue
            rates["true count outside, of present categories"][size].append(is_outside)
            rates["interval equals gold, of present categories"][size].append(
                (lower, upper) == (known["lower"], known["upper"])
            )
            rates["confirmed count exact"][size].append(lower == known["lower"])
            if meshes is not None:
                which = "with a mesh" if name in meshes else "without a mesh"
                rates[f"confirmed count exact, {which}"][size].append(lower == known["lower"])
            if known["upper"] is None:
                rates["open where gold is"][size].append(upper is None)
            else:
                rates["closed where gold is"][size].append(upper is not None)
                rates["exact where gold is closed"][size].append(lower == upper == known["upper"])


def views_of(scene: dict[str, Any], folder: Path, noise: bool) -> dict[str, Any]:
    """The fields of a row of `infer --batch`. Noise is written into the exported depth."""
    row = {name: [str(folder / file) for file in scene[name]] for name in ("images", "depths") if name in scene}
    if not noise:
        return row | ({"cameras": scene["cameras"]} if "cameras" in scene else {})
    from sensor_noise import spoil

    return row | {"cameras": [spoil(*view) for view in zip(scene["cameras"], map(Path, row["depths"]), strict=True)]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--split", default="dev")
    parser.add_argument("--geometry", action="store_true")
    parser.add_argument("--noise", action="store_true")
    parser.add_argument("--views", type=int, choices=range(1, 6))
    arguments, model = parser.parse_known_args()
    binary = arguments.binary.resolve()
    rates: Rates = defaultdict(lambda: defaultdict(list))
    further, meshes = [], in_meshes(arguments.data, arguments.split)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        split = ["--data", arguments.data, "--split", arguments.split]
        geometry = ["--geometry"] if arguments.geometry or arguments.noise else []
        run([binary, "export", "questions", *split, *geometry, "--out", folder, "--json"])
        unseen = {row["scene"] for row in read_rows(folder / "questions.jsonl") if not row["seen"]}
        command = [binary, "infer", "--answerer", "evidence", "--batch", "-", *model]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as infer:
            assert infer.stdin and infer.stdout
            for scene in (scene for scene in read_rows(folder / "scenes.jsonl") if scene["scene"] in unseen):
                views = views_of(scene, folder, arguments.noise)
                for question in ("How many mugs?", "Are there more cans than bottles?"):
                    start = time.perf_counter()
                    print(json.dumps(views | {"question": question}), file=infer.stdin, flush=True)
                    answer = json.loads(infer.stdout.readline())
                if "error" in answer:
                    print(f"{scene['scene']} is refused, and in no share: {answer['error']}")
                    continue
                further.append(time.perf_counter() - start)
                mark(scene, answer, meshes[scene["scene"]] if any(meshes.values()) else None, arguments.views, rates)

    if not further:
        raise SystemExit("no scene was answered")
    print(f"| %, on {len(further)} scenes | all | 1 view | 2 | 3 | 4 | 5 |\n|---|---|---|---|---|---|---|")
    for label, sizes in sorted(rates.items()):
        # A scene has this many sets of each size.
        weights = {1: 1 / 5, 2: 1 / 10, 3: 1 / 10, 4: 1 / 5, 5: 1}
        hits, cases = (sum(weights[size] * count(sizes[size]) for size in sizes) for count in (sum, len))
        each = [f"{100 * statistics.mean(sizes[size]):.1f}" if sizes[size] else "" for size in weights]
        print(f"| {label} | {100 * hits / cases:.1f} | {' | '.join(each)} |")
    print(f"\nA further row, with its five files read again: {1000 * statistics.median(further):.1f} ms")


if __name__ == "__main__":
    main()
