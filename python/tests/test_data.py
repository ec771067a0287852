import json
import pickle

import numpy as np
import pytest
from PIL import Image

import worldflow


def rows(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def test_groups_hold_the_exported_questions_pictures_and_evidence(command, data, tmp_path):
    command("export", "questions", "--data", data, "--split", "dev", "--out", tmp_path)
    exported, scenes = iter(rows(tmp_path / "questions.jsonl")), rows(tmp_path / "scenes.jsonl")
    compared = 0
    for group in pickle.loads(pickle.dumps(worldflow.Dataset(data, "dev"))):
        for question, row in zip(group.questions, exported, strict=False):
            assert vars(question).items() <= row.items() and group.labels == row["labels"]
        np.testing.assert_equal(group.images, [np.asarray(Image.open(tmp_path / name)) for name in row["images"]])
        scene = next(scene for scene in scenes if scene["scene"] == group.scene)
        assert group.truth == scene["truth"]
        for node in scene["lattice"]:
            images = [scene["images"][view - 1] for view in node["views"]]
            if set(images) <= set(row["images"]):
                counts = group.lattice[tuple(sorted(row["images"].index(name) + 1 for name in images))]
                assert counts == {name: worldflow.Count(**count) for name, count in node["counts"].items()}
                compared += 1
    assert compared > 10 and next(exported, None) is None


def test_replies_are_scored_as_the_command_scores_them(command, data, tmp_path):
    dataset = worldflow.Dataset(data, "dev")
    gold = {question.id: question.answer for group in dataset for question in group.questions}
    half = dict(list(gold.items())[::2])
    (tmp_path / "half.jsonl").write_text("".join(json.dumps({"id": i, "answer": a}) + "\n" for i, a in half.items()))
    expected, scores = command("eval", "--data", data, "--predictions", tmp_path / "half.jsonl"), dataset.score(half)
    assert dataset.score(gold)["overall"] == 1 and 0 < scores["overall"] < 1
    assert scores | {"provenance": None} == expected | {"provenance": None}
    with pytest.raises(ValueError, match="no question"):
        dataset.score({"other": "true"})
    with pytest.raises(IndexError):
        dataset[len(dataset)]
