"""The part of `benchmark.py` whose peers are the fastest programs for a CPU: ONNX Runtime and llama.cpp."""

import json
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from PIL import Image

from common import PICTURES, SMOLVLM
from measure import run, spread

SCRIPTS = Path(__file__).parent
PHOTOGRAPHS = 7
# Those that SmolVLM's language model reads for a token.
WEIGHTS = 134.5e6


def further_photographs(binary: Path, view: Path, folder: Path) -> list[float]:
    """From a JPEG file to the answer, with default flags. One corner differs each time, so that nothing is cached."""
    picture, rows = Image.open(view).convert("RGB"), folder / "rows.jsonl"
    for number in range(PHOTOGRAPHS):
        picture.paste((30 * number,) * 3, (0, 0, 16, 16))
        picture.save(folder / f"{number}.jpg", quality=90)
    rows.write_text("".join(json.dumps({"images": [f"{number}.jpg"]}) + "\n" for number in range(PHOTOGRAPHS)))
    with subprocess.Popen([binary, "infer", "--batch", rows], stdout=subprocess.PIPE, text=True) as process:
        ends = [time.perf_counter() for line in process.stdout or [] if "unfamiliar_view" in line]
    assert len(ends) == PHOTOGRAPHS, f"{view} was not read as a photograph"
    return [end - start for start, end in pairwise(ends[1:])]


def samples(binary: Path, view: Path, folder: Path) -> Iterator[tuple[str, list[float]]]:
    yield "photograph", further_photographs(binary, view, folder)
    yield from run(
        [sys.executable, SCRIPTS / "onnx_peer.py", "time", "--models", folder, "--view", view]
    ).output.items()
    for dtype in ("i16", "i8"):
        ours = [binary, "bench", "--backbone", SMOLVLM, "--view", *PICTURES, "--runs=1", "--dtype", dtype, "--json"]
        yield dtype, run(ours).output["decode"]
    yield from run([sys.executable, SCRIPTS / "llama_peer.py", "--models", folder]).output.items()


def peaks(folder: Path) -> dict[str, float]:
    """Multiply-adds a second in each type, and bytes read a second. Only an x86 processor with AVX2 has them."""
    compiled = subprocess.run(["cc", "-O2", "-march=native", "-fopenmp", SCRIPTS / "peak.c", "-o", folder / "peak"])
    return {} if compiled.returncode else dict(run([folder / "peak"]).output)


def compare(binary: Path, view: Path, rounds: int, folder: Path) -> None:
    if not (folder / "work.json").exists():
        export = [sys.executable, SCRIPTS / "onnx_peer.py", "export", "--models", folder, "--view", view]
        (folder / "work.json").write_text(json.dumps(run(export).output))
    times: dict[str, list[float]] = defaultdict(list)
    for _ in range(rounds):
        for name, seconds in samples(binary, view, folder):
            times[name] += seconds

    def fastest(detector: str) -> list[float]:
        eight = (own for name, own in times.items() if name.startswith(detector) and not name.endswith("f32"))
        return min(eight, key=statistics.median)

    work, peak = sum(json.loads((folder / "work.json").read_text()).values()), peaks(folder)
    floats = zip(times["owlvit.f32"], times["detr.f32"], strict=True)
    rows = [
        ("a further photograph, worldflow", times["photograph"], work, "i16"),
        ("its two detectors alone, ONNX Runtime in f32", list(map(sum, floats)), work, "f32"),
        (
            "the same, its fastest in 8 bits",
            list(map(sum, zip(fastest("owlvit"), fastest("detr"), strict=True))),
            work,
            "i8",
        ),
        ("decoding a token, worldflow", times["i16"], 2 * WEIGHTS, "bytes"),
        ("llama.cpp in f16", times["f16"], 2 * WEIGHTS, "bytes"),
        ("worldflow in `i8`", times["i8"], WEIGHTS, "bytes"),
        ("llama.cpp in Q8_0", times["q8_0"], WEIGHTS * 34 / 32, "bytes"),
    ]
    print("\n| | seconds | share of the peak |\n|---|---|---|")
    for name, seconds, amount, kind in rows:
        share = f"{amount / statistics.median(seconds) / peak[kind]:.0%} of {kind}" if peak else "unknown"
        print(f"| {name} | {spread(seconds)} | {share} |")
    print(f"\nThe detectors take {work / 1e9:.0f} billion multiply-adds. Billions a second at the peak:", end=" ")
    print(", ".join(f"{rate / 1e9:.0f} {kind}" for kind, rate in peak.items()), flush=True)
