"""What a question gets back. docs/reference/commands.md describes each field."""

from __future__ import annotations

import html
import json
from dataclasses import dataclass, fields
from typing import Any, TypeVar

from . import _native

Record = TypeVar("Record")


def record(kind: type[Record], values: dict[str, Any]) -> Record:
    return kind(**{field.name: values.get(field.name) for field in fields(kind)})  # type: ignore[arg-type]


@dataclass(frozen=True)
class Count:
    """`lower` objects are confirmed. `upper` is None if there may be more, `open_because` of "hidden" or "unsure"."""

    lower: int
    upper: int | None
    open_because: str | None = None

    @property
    def exact(self) -> bool:
        return self.lower == self.upper

    def __str__(self) -> str:
        return f"{'exactly' if self.exact else 'at least'} {self.lower}"


@dataclass(frozen=True)
class Object:
    """A confirmed object. Each of its `boxes` has a `view`, counted from 1, and a `box` of left, top, right, bottom."""

    category: str
    confidence: float
    region: str | None
    position: list[float] | None
    size: list[float] | None
    boxes: list[dict[str, Any]]


@dataclass(frozen=True)
class NextView:
    """Where one more picture would settle most. The `pose`, from camera to world, needs depth."""

    direction: str
    azimuth: float
    share: float
    pose: list[list[float]] | None


class Answer:
    """The answer to one question. A notebook shows its report.

    Attributes:
        answer: The text, such as "at least 2".
        answerer: "evidence", "generator" or "native". Only the first has a `value`, `counts` and `objects`.
        warnings: Reasons to doubt it, each with a `code` and a `message`.
        value: The answer as data.
        counts: What all the views prove of each category, by its name in the singular.
        objects: Those that are confirmed.
        next_view: Where to look next, if that is known and would help.
    """

    def __init__(self, native: _native.Answer) -> None:
        self._native = native
        whole = self.to_dict()
        self.answer: str = whole["answer"]
        self.answerer: str = whole["answerer"]
        self.warnings: list[dict[str, str]] = whole["warnings"]
        self.value: Any = whole.get("value")
        self.counts: dict[str, Count] = {name: record(Count, one) for name, one in whole.get("counts", {}).items()}
        self.objects: list[Object] = [record(Object, one) for one in whole.get("objects", [])]
        self.next_view: NextView | None = record(NextView, whole["next_view"]) if whole.get("next_view") else None

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `worldflow infer --json`."""
        return dict(json.loads(self._native.json()))

    def report(self) -> str:
        """A page of HTML that needs no other file, with the views as they were when the question was asked."""
        return self._native.report()

    def __str__(self) -> str:
        return self.answer

    def __repr__(self) -> str:
        warnings = [warning["code"] for warning in self.warnings]
        return f"Answer({self.answer!r}, answerer={self.answerer!r}, warnings={warnings})"

    def _repr_html_(self) -> str:
        # In a frame, the report's styles leave the notebook's alone.
        style = "width: 100%; height: 720px; border: 0"
        return f'<iframe sandbox title="Report" style="{style}" srcdoc="{html.escape(self.report())}"></iframe>'
