"""Answers questions about a table from a few photos, and says only what the photos prove.

    table = worldflow.load().begin()
    table.add("left.jpg")
    print(table.ask("How many mugs are on the table?"))

Long calls release the GIL. Bad input raises `ValueError` or `TypeError`, a bad file `OSError`, and a model that cannot
be had `RuntimeError`.
"""

from ._answer import Answer, Count, NextView, Object
from ._data import Dataset, Group, Question, generate
from ._model import Model, Table, load
from ._native import VERSION as __version__
from ._simulator import Frame, Simulator
from ._view import read_image

__all__ = [
    "Answer",
    "Count",
    "Dataset",
    "Frame",
    "Group",
    "Model",
    "NextView",
    "Object",
    "Question",
    "Simulator",
    "Table",
    "__version__",
    "generate",
    "load",
    "read_image",
]
