"""Runs a command, and measures its time and its peak memory."""

import json
import shutil
import statistics
import subprocess
import sys
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PEER = [sys.executable, str(Path(__file__).with_name("peer.py"))]

# A process inherits the peak memory of the one that starts it, so a small one must come between.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
sys.exit(status != 0)
"""


@dataclass
class Measured:
    output: Any
    messages: str
    seconds: float
    memory: int
    """The peak resident size, in bytes."""
    gpu_memory: int | None
    """The most that an NVIDIA GPU's use rose by, in bytes."""


def gpu_memory_in_use() -> int:
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return sum(map(int, subprocess.run(query, check=True, capture_output=True).stdout.split())) * 2**20


def run(command: Sequence[object], watch_gpu: bool = False) -> Measured:
    """The command must succeed, and its first line must be JSON."""
    readings = [gpu_memory_in_use()] if watch_gpu and shutil.which("nvidia-smi") else []
    finished = threading.Event()

    def watch() -> None:
        while readings and not finished.wait(0.25):
            readings.append(gpu_memory_in_use())

    threading.Thread(target=watch, daemon=True).start()
    words = [str(word) for word in command]
    process = subprocess.run([sys.executable, "-S", "-c", LAUNCHER, *words], capture_output=True, text=True)
    finished.set()
    if process.returncode != 0:
        sys.exit(f"{' '.join(words)} failed:\n{process.stderr}")
    first, *_, last = process.stdout.splitlines()
    seconds, memory = last.split()
    gpu_memory = max(readings) - readings[0] if readings else None
    return Measured(json.loads(first), process.stderr, float(seconds), int(memory), gpu_memory)


def spread(values: Sequence[float]) -> str:
    """The median, with the least and the most."""
    return f"{statistics.median(values):.3g} ({min(values):.3g} to {max(values):.3g})"
