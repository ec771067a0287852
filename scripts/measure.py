"""Runs a command, and measures its time and its peak memory."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PEER = [sys.executable, str(Path(__file__).with_name("peer.py"))]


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
    """The command must print JSON and succeed."""
    readings = [gpu_memory_in_use()] if watch_gpu and shutil.which("nvidia-smi") else []
    finished = threading.Event()

    def watch() -> None:
        while readings and not finished.wait(0.25):
            readings.append(gpu_memory_in_use())

    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
        threading.Thread(target=watch, daemon=True).start()
        start = time.perf_counter()
        process = subprocess.Popen([str(word) for word in command], stdout=output, stderr=messages)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        finished.set()
        output.seek(0)
        messages.seek(0)
        if status != 0:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{messages.read()}")
        memory = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        gpu_memory = max(readings) - readings[0] if readings else None
        return Measured(json.load(output), messages.read(), seconds, memory, gpu_memory)


def spread(values: Sequence[float]) -> str:
    """The median, with the least and the most."""
    return f"{statistics.median(values):.3g} ({min(values):.3g} to {max(values):.3g})"
