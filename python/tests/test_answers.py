import html
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file

import worldflow

MUGS = "How many mugs are on the table?"


def ask(model, *images):
    table = model.begin()
    for image in images:
        table.add(image)
    return table.ask(MUGS)


def test_every_form_of_picture_gives_the_commands_json(model, command, views):
    expected = command("infer", "--view", views[1], "--question", MUGS)
    image = Image.open(views[1]).convert("RGB")
    rgb, sideways = np.asarray(image), image.transpose(Image.Transpose.ROTATE_90)
    sideways.getexif()[0x0112] = 6
    bgr, planes, large = rgb[..., ::-1].copy(), rgb.transpose(2, 0, 1).copy(), rgb.repeat(2, axis=1)
    arrays = [rgb, bgr[..., ::-1], planes.transpose(1, 2, 0), large[:, ::2], np.asfortranarray(rgb)]
    for form in [views[1], str(views[1]), views[1].read_bytes(), image, image.convert("RGBA"), sideways, *arrays]:
        assert ask(model, form).to_dict() == expected
    assert expected["counts"]["mug"]["lower"] == ask(model, rgb).counts["mug"].lower == 2


def test_frames_from_arrays_give_the_json_of_their_capture(model, command, capture):
    folder, frames = capture
    expected = command("infer", "--capture", folder)
    assert expected["table"] and expected["objects"][0]["position"]
    assert model.open_capture(folder).ask().to_dict() == expected
    for convert in (np.asfortranarray, Image.fromarray, lambda depth: depth.astype(np.float32) / np.float32(1000)):
        table = model.begin()
        assert [table.add(**frame | {"depth": convert(frame["depth"])}) for frame in frames] == ["View 1", "View 2"]
        assert table.ask().to_dict() == expected


def test_subset_tokens_are_those_that_the_command_exports(model, command, views, tmp_path):
    command("export", "tokens", "--view", *views, "--out", tmp_path / "tokens.safetensors")
    table = model.begin()
    for view in views:
        table.add(view)
    np.testing.assert_equal(table.subset_tokens(), load_file(tmp_path / "tokens.safetensors"))


def test_a_report_keeps_the_views_of_its_time_and_users_text_as_text(model, views):
    table = model.begin()
    table.add(views[0], '"><script>')
    answer = table.ask(MUGS)
    table.add(views[1])
    assert [one.report().count("<img") for one in (answer, table.ask(MUGS))] == [1, 2]
    assert "<script" not in answer.report() and html.escape(answer.report()) in answer._repr_html_()


BLACK = np.zeros((48, 64, 3), np.uint8)
CAMERA = {"intrinsics": [[50, 0, 31.5], [0, 50, 23.5], [0, 0, 1]], "pose": np.eye(4)}


@pytest.mark.parametrize(
    ("image", "more", "error", "cause"),
    [
        ("absent.jpg", {}, FileNotFoundError, "absent.jpg"),
        (__file__, {}, OSError, "is no JPEG"),
        (b"text", {}, ValueError, "is no JPEG"),
        (None, {}, TypeError, "NoneType"),
        (BLACK / 255, {}, TypeError, "uint8"),
        (BLACK.transpose(2, 0, 1), {}, ValueError, r"\(3, 48, 64\)"),
        (BLACK[:0], {}, ValueError, "no pixels"),
        (BLACK, {"label": "View 1"}, ValueError, "labels must differ"),
        (BLACK, {"depth": np.ones((48, 64))}, ValueError, "no camera"),
        (BLACK, {"pose": np.eye(4)}, ValueError, "both"),
        (BLACK, CAMERA | {"pose": np.eye(3)}, ValueError, r"\(4, 4\)"),
        (BLACK, CAMERA | {"pose": np.full((4, 4), np.nan)}, ValueError, "finite"),
        (BLACK, CAMERA | {"depth": np.ones((64, 48))}, ValueError, "48 by 64"),
        (BLACK, CAMERA | {"depth": np.ones((48, 64)), "depth_scale": 0}, ValueError, "above 0"),
    ],
)
def test_a_bad_view_raises_and_leaves_the_table_as_it_was(model, views, image, more, error, cause):
    table = model.begin()
    table.add(views[0])
    with pytest.raises(error, match=cause):
        table.add(image, **more)
    assert table.ask().to_dict()["labels"] == ["View 1"]


def test_bad_options_and_questions_raise(model):
    for options in ({"device": "tpu"}, {"answerer": "oracle"}, {"risk": 2}):
        with pytest.raises(ValueError):
            worldflow.load(**options)
    for act in (model.begin().ask, model.begin().subset_tokens):
        with pytest.raises(ValueError, match="no view"):
            act()


def test_other_threads_run_while_a_view_is_read(model, tmp_path):
    # The library cannot finish reading this pipe until Python writes to it.
    subprocess.run(["mkfifo", tmp_path / "pipe"], check=True)
    reader = threading.Thread(target=pytest.raises, args=(OSError, model.begin().add, tmp_path / "pipe"))
    reader.start()
    time.sleep(0.1)
    (tmp_path / "pipe").write_text("no picture")
    reader.join()


def test_the_example_looks_until_its_count_is_the_truth():
    example = Path(__file__).parents[2] / "examples/look_until_exact.py"
    *_, last, truth = subprocess.check_output([sys.executable, example], text=True).splitlines()
    assert last.endswith(f"exactly {truth.removeprefix('The truth is ').rstrip('.')}")
