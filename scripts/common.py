"""The inputs that several scripts use, and how they talk to worldflow."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PICTURES = [ROOT / f"tests/reference/shapes-{number}.png" for number in (1, 2, 3)]
SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"


def set_flags(settings: Mapping[str, object]) -> list[str]:
    return [f"--set={key}={value}" for key, value in settings.items()]


def read_rows(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines()]
