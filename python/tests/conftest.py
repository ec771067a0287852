"""These tests take the installed package, and the command from WORLDFLOW_BINARY or the PATH."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import worldflow

ROOT = Path(__file__).parents[2]
BINARY = os.environ.get("WORLDFLOW_BINARY", "worldflow")


@pytest.fixture(scope="session")
def command():
    return lambda *words: json.loads(subprocess.check_output([BINARY, *map(str, words), "--json"]))


@pytest.fixture(scope="session")
def model():
    return worldflow.load()


@pytest.fixture(scope="session")
def views():
    return [ROOT / "data/demo/view-1.png", ROOT / "data/demo/view-2.png"]


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    worldflow.generate("tiny", folder, "dev", {"seed": 3})
    return folder


@pytest.fixture(scope="session")
def capture(tmp_path_factory):
    """A capture's folder, and its frames as arrays with depth in millimetres."""
    folder, simulator = tmp_path_factory.mktemp("capture"), worldflow.Simulator(index=1)
    frames = [simulator.random_view(number) for number in range(2)]
    for number, frame in enumerate(frames):
        frame["depth"] = (1000 * frame["depth"]).round().astype(np.uint16)
        Image.fromarray(frame["image"]).save(folder / f"{number}.png")
        Image.fromarray(frame["depth"]).save(folder / f"depth{number}.png")
    cameras = [{name: frame[name].tolist() for name in ("intrinsics", "pose")} for frame in frames]
    row = {"images": ["0.png", "1.png"], "depths": ["depth0.png", "depth1.png"], "cameras": cameras}
    (folder / "capture.json").write_text(json.dumps(row))
    return folder, frames


@pytest.fixture(scope="session")
def server():
    """Its `links`, `port` and `key`."""
    environment = os.environ | {"WORLDFLOW_SERVE_KEY": "open+sesame&now"}
    words = [BINARY, "serve", "--port", "0", "--json"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, env=environment) as process:
        yield json.loads(process.stdout.readline())
        process.terminate()
